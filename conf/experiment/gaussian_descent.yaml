# Descent to a Gaussian target, by dimension.
#
# The paper's: the laws, n, the dimensions, the runs, and every setting of kkl.
# Ours: the seeds (theirs are lost); the rules for KKL's bandwidth and step are applied once, at the
# start; MMD (L-BFGS, median bandwidth) and SVGD, untuned, which get as many evaluations.
defaults:
  - /flow_experiment
  - /problem@problems.gaussian: random_gaussian
  - /method@methods.mmd: mmd
  - /method@methods.svgd: svgd
  - _self_
report: descent_by_dimension
methods:
  kkl: # null stands for the paper's own rule
    {_target_: kkl.reproduce.PublishedDescent, alpha: 0.01, kernel: null, bandwidth: null, step_size: null}
  svgd: {step_size: 1.0, tempering_steps: 0}
dimension: [2, 3, 5, 10, 20]
seeds: ${scaled:2,20}
budget: {steps: 100, evaluations: 101, checkpoints: [0, 1, 3, 10, 20, 50]}
snapshot_seeds: 0
metrics: [w2, w2_fitted]
best_possible: false
