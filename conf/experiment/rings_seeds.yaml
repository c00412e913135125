# How often the paper's one run on the rings holds over 20 seeds.
#
# The paper's: the problem and every setting of kkl.
# Ours: the seeds, and kkl_our_lbfgs, which is kkl with our optimiser and 300 iterations (100 at the
# quick scale).
defaults:
  - /flow_experiment
  - /problem@problems.three_rings: three_rings
  - /method@methods.kkl: kkl
  - /method@methods.kkl_our_lbfgs: kkl
  - _self_
report: rings_seeds
methods:
  kkl:
    divergence: {alpha: 0.01, kernel: {bandwidth: 0.4}}
    optimiser: {_target_: kkl.reproduce.PublishedLBFGSB}
  kkl_our_lbfgs:
    divergence: {alpha: 0.01, kernel: {bandwidth: 0.4}}
seeds: ${scaled:2,20}
budget: {steps: '${scaled:100,300}', checkpoints: [0, 1, 3, 10, 30, 60, 100, 200]}
budgets:
  kkl: {steps: 100, checkpoints: [0, 1, 3, 10, 30, 60]}
metrics: [w2_fitted]
snapshot_seeds: 0
