# @package _global_
# How every method is tuned. The docstrings of Tuning and Search explain each key.
settings: 60
seeds: ${scaled:[1000],[1000,1001,1002]}
names: {}

# A parameter under `lengths` is multiplied by that power of the problem's extent, √E|x − y|².
# A step_size puts a fixed step in place of L-BFGS; max_move is an option of L-BFGS.
# Annealed methods take their scales from the data, and start from their own config's values.
# Bandwidths start far apart: while particles lie in wrong modes, neighbours often score the same.
search:
  kkl:
    grids: [{bandwidth: &bandwidths [0.5, 1.1, 2.5, 5.6, 0.22], alpha: [0.01]}]
    factors: {bandwidth: 1.5, alpha: 10}
    lengths: {bandwidth: 1}
    limits: {alpha: 1}
  kkl_annealed:
    grids: [{floor: [4.0, 1.8], last: [1.5], middle: [0.6], alpha: [0.01]}]
    factors: {floor: 1.5, last: 2, middle: 1.7, alpha: 10}
    limits: {alpha: 1}
  mmd: &kernel_only
    grids: [{bandwidth: *bandwidths, max_move: [0.25]}]
    factors: {bandwidth: 1.5, max_move: 3}
    lengths: {bandwidth: 1}
  mmd_annealed:
    grids: [{floor: [4.0, 1.8], last: [1.5], middle: [0.6], max_move: [0.25]}]
    factors: {floor: 1.5, last: 2, middle: 1.7, max_move: 3}
  mmd_noise:
    grids:
      - {bandwidth: [0.4], step_size: [0.15], noise: [0.3]}
      - {bandwidth: [0.18], step_size: [0.075], noise: [0.6]}
    factors: {bandwidth: 1.5, step_size: 2, noise: 2}
    lengths: {bandwidth: 1, step_size: 2, noise: 1}
  svgd:
    grids:
      - {bandwidth: [0.1, 0.34, 1.1, 3.8, 0.03], step_size: [0.07]}
      - {bandwidth: [median], step_size: [0.07]}
    factors: {bandwidth: 1.5, step_size: 2}
    lengths: {bandwidth: 1, step_size: 1}
  ksd: *kernel_only
  kale: &regularised
    grids: [{bandwidth: *bandwidths, regularisation: [1.0e-3]}]
    factors: {bandwidth: 1.5, regularisation: 10}
    lengths: {bandwidth: 1}
  kale_annealed: &regularised_annealed
    grids: [{floor: [4.0, 1.8], last: [1.5], middle: [0.6], regularisation: [1.0e-3]}]
    factors: {floor: 1.5, last: 2, middle: 1.7, regularisation: 10}
  drmmd: *regularised
  drmmd_annealed: *regularised_annealed
  energy:
    grids: [{max_move: [0.25]}, {step_size: [0.25]}]
    factors: {max_move: 3, step_size: 2}
    lengths: {step_size: 1}
  sinkhorn:
    grids:
      - {epsilon: [0.01], max_move: [0.25]}
      - {epsilon: [0.01], step_size: [0.5]}
    factors: {epsilon: 3, max_move: 3, step_size: 1.8}
    lengths: {epsilon: 2}
  # For a method of your own, less the parameters that it lacks.
  default:
    grids:
      - {bandwidth: *bandwidths, max_move: [0.25]}
      - {bandwidth: [0.5], step_size: [0.02, 0.2]}
    factors: {bandwidth: 1.5, max_move: 3, step_size: 2}
    lengths: {bandwidth: 1, step_size: 2}
