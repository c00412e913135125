# Descent to a mixture of two Gaussians, by dimension.
#
# The paper's: the kind of laws, n, the dimensions, and every setting of kkl. It draws the laws once
# for each dimension, without a seed, and makes 10 runs on them.
# Ours: 12 draws with four runs on each; the rules for KKL's bandwidth and step are applied once, at
# the start; MMD (L-BFGS, median bandwidth) and SVGD, untuned, which get as many evaluations.
defaults:
  - /flow_experiment
  - /problem@problems.mixture: random_mixture
  - /method@methods.mmd: mmd
  - /method@methods.svgd: svgd
  - _self_
_target_: kkl.reproduce.FlowsOnRandomLaws
report: descent_by_dimension
problems:
  mixture: {runs_per_draw: '${scaled:1,4}'}
methods:
  kkl: # null stands for the paper's own rule
    {_target_: kkl.reproduce.PublishedDescent, alpha: 0.01, kernel: null, bandwidth: null, step_size: null}
  svgd: {step_size: 1.0, tempering_steps: 0}
dimension: ${scaled:[2,5,20],[2,3,5,10,20]}
seeds: ${scaled:6,48}
budget:
  steps: 100
  evaluations: 101
  checkpoints: ${scaled:[0,3,20],[0,1,3,10,20,50]}
snapshot_seeds: 0
metrics: [w2, w2_fitted]
best_possible: false
