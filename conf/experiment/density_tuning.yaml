# The search from which density_target takes its settings, on seeds of its own.
#
# It is the leaderboard's search, which goes on until its choice has a worse neighbour on each side.
defaults:
  - /density/entrants
  - _self_
_target_: kkl.reproduce.DensityTuning
settings: 60
seeds: ${scaled:[1000],[1000,1001]}
names: {}
search:
  kkl_annealed:
    grids: [{alpha: [0.01], middle: [0.6, 1.0, 1.7]}]
    factors: {alpha: 10, middle: 1.7}
    limits: {alpha: 1}
  svgd:
    grids:
      - {bandwidth: [1.0, 0.3, 3.0], step_size: [0.05, 0.2], tempering_steps: [700]}
      - {bandwidth: [median], step_size: [0.1], tempering_steps: [700]}
    factors: {bandwidth: 1.5, step_size: 2, tempering_steps: 1.4}
    limits: {tempering_steps: 1000}
