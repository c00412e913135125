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
    bandwidth: [0.1, 0.15, 0.2, 0.3, 0.5, 1.0, 1.5, 2.0]
  svgd:
    bandwidth: [median, 0.07, 0.1, 0.15, 0.3]
    step_size: [0.025, 0.05, 0.1, 0.2, 0.4]
seeds: [100, 101, 102]
budget: {evaluations: 500, checkpoints: 0}
true_sample: false
