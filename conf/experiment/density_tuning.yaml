# The grids from which density_target takes its settings, on seeds of their own.
defaults:
  - density_target
  - _self_
grids:
  kkl_annealed:
    alpha: [0.01, 0.1]
    middle: [0.6, 1.0, 1.5]
  svgd:
    bandwidth: [median, 0.3, 1.0, 3.0]
    step_size: [0.05, 0.2]
    tempering_steps: [0, 700]
seeds: ${scaled:[100],[100,101]}
budget: {checkpoints: 0}
budgets:
  svgd: {checkpoints: 0}
true_sample: false
frames: 0
