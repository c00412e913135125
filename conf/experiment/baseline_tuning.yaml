# The grids from which three_rings and mixture take their baselines' settings, on seeds of their own.
defaults:
  - /flow_experiment
  - /problem@problems.three_rings: three_rings
  - /problem@problems.mixture: mixture
  - /method@methods.mmd: mmd
  - /method@methods.svgd: svgd
  - _self_
grids:
  mmd:
    bandwidth: [0.2, 0.3, 0.4, 0.5, 0.7, 1.0, 1.5]
  svgd:
    bandwidth: [median, 0.1, 0.3]
    step_size: [0.01, 0.05]
    tempering_steps: [0, 800]
seeds: [100, 101, 102]
budget: {evaluations: 1000, checkpoints: 0}
true_sample: false
