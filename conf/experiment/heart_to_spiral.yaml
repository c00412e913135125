# Shape transfer: a filled heart flows to a spiral.
#
# The paper's: n, the panels, and every setting of kkl, kale and mmd.
# Ours: the formulas of the two shapes, and the seeds; it has one run.
# SVGD is skipped, since the spiral has no score.
defaults:
  - /flow_experiment
  - /problem@problems.heart_to_spiral: heart_to_spiral
  - /method@methods.kkl: kkl
  - /method@methods.kale: kale
  - /method@methods.mmd: mmd
  - /method@methods.svgd: svgd
  - _self_
report: shape_transfer
methods:
  kkl:
    divergence: {alpha: 0.001, kernel: {bandwidth: 0.15}}
    optimiser: {_target_: kkl.FixedStep, step_size: 0.005}
  kale:
    divergence: {regularisation: 1.0e-3, kernel: {bandwidth: 0.0707}}
    optimiser: {_target_: kkl.FixedStep, step_size: 1.0e-3}
  mmd:
    divergence: {kernel: {bandwidth: 0.0707}}
    optimiser: {_target_: kkl.FixedStep, step_size: 0.5}
n: ${scaled:150,500}
seeds: ${scaled:2,12}
budget: {steps: 100, checkpoints: [0, 10, 30, 60]}
snapshot_steps: [0, 10, 30, 60]
metrics: [w2, w2_fitted]
best_possible: false
