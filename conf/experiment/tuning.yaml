# Tune every method of the leaderboard on every problem, with equal budgets.
defaults:
  - /leaderboard/entrants
  - _self_
_target_: kkl.reproduce.Tuning
settings: 12
seeds: ${scaled:[1000],[1000,1001]}

# A parameter under `lengths` is multiplied by that power of the problem's extent, √E|x − y|².
# A step_size puts a fixed step in place of L-BFGS; memory and max_move are those of L-BFGS.
# Annealed methods take their scales from the data, so they need no `lengths`.
search:
  kkl:
    lengths: {bandwidth: 1, step_size: 2}
    grids:
      - {alpha: [0.01, 0.3], bandwidth: [1, 0.5, 0.25, 0.125]}
      - {alpha: [0.001], bandwidth: [0.5]}
      - {alpha: [0.01], bandwidth: [0.5], step_size: [0.01, 0.025, 0.06]}
  kkl_annealed:
    grids:
      - {alpha: [0.01, 0.3], middle: [0.6, 0.35, 1.0]}
      - {alpha: [0.01], last: [1.0, 4.0, 8.0]}
      - {alpha: [0.01], step_size: [0.04, 0.1, 0.25]}
  mmd:
    lengths: {bandwidth: 1, step_size: 2}
    grids:
      - {bandwidth: [1, 0.7, 0.5, 0.35, 0.25, 0.18, 0.125, 0.09]}
      - {bandwidth: [0.5], step_size: [0.12, 0.3]}
      - {bandwidth: [0.25], step_size: [0.06, 0.2]}
  mmd_annealed:
    grids:
      - {middle: [0.6, 0.35, 1.0], last: [2.0, 1.0, 4.0]}
      - {step_size: [0.5, 1.0, 2.0]}
  mmd_noise:
    lengths: {bandwidth: 1, step_size: 2, noise: 1}
    grids:
      - {bandwidth: [0.4], step_size: [0.1, 0.2], noise: [0.1, 0.4]}
      - {bandwidth: [0.25], step_size: [0.08, 0.16], noise: [0.2, 0.5]}
      - {bandwidth: [0.15], step_size: [0.06, 0.15], noise: [0.3, 0.7]}
  svgd:
    lengths: {bandwidth: 1, step_size: 1}
    grids:
      - {bandwidth: [median, 0.07, 0.15, 0.3], step_size: [0.03, 0.07, 0.15]}
  kale: &regularised
    lengths: {bandwidth: 1, step_size: 2}
    grids:
      - {regularisation: [1.0e-3, 0.1], bandwidth: [1, 0.5, 0.25, 0.125]}
      - {regularisation: [1.0e-5], bandwidth: [0.5]}
      - {regularisation: [0.1], bandwidth: [0.35], step_size: [0.01, 0.025, 0.06]}
  kale_annealed: &regularised_annealed
    grids:
      - {regularisation: [1.0e-3, 0.1], middle: [0.6, 0.35], last: [2.0, 1.0]}
      - {regularisation: [0.1], middle: [1.0], last: [4.0]}
      - {regularisation: [0.1], step_size: [0.04, 0.08, 0.2]}
  drmmd: *regularised
  drmmd_annealed: *regularised_annealed
  energy:
    lengths: {step_size: 1}
    grids:
      - {memory: [30, 100], max_move: [0.25, 0.1, 0.5, 1.0]}
      - {step_size: [0.06, 0.12, 0.25, 0.5]}
  sinkhorn:
    lengths: {epsilon: 2}
    grids:
      - {epsilon: [0.1, 0.03, 0.01, 0.003], max_move: [0.25, 1.0]}
      - {epsilon: [0.03, 0.003], step_size: [0.5, 0.9]}
  # For a method of your own, less the parameters that it lacks.
  default:
    lengths: {bandwidth: 1, step_size: 2}
    grids:
      - {bandwidth: [1, 0.5, 0.25, 0.125], max_move: [0.25, 1.0]}
      - {bandwidth: [0.5], step_size: [0.01, 0.03, 0.1, 0.3]}
