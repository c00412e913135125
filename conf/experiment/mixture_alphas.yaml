# Figure 9: the effect of α on the descent to a mixture in ten dimensions.
#
# The paper's: the kind of laws, n, and every setting of kkl. It draws the laws once, without a seed,
# and makes 10 runs on them. Its plot is labelled W2 and shows W1.
# Ours: 12 draws with four runs on each, and MMD (L-BFGS, median bandwidth) and SVGD, untuned,
# which get as many evaluations.
defaults:
  - /flow_experiment
  - /problem@problems.mixture: random_mixture
  - /method@methods.kkl: kkl
  - /method@methods.mmd: mmd
  - /method@methods.svgd: svgd
  - _self_
_target_: kkl.reproduce.FlowsOnRandomLaws
report: mixture_alphas
problems:
  mixture: {runs_per_draw: '${scaled:1,4}'}
methods:
  kkl:
    divergence: {kernel: {bandwidth: 10.0}}
    optimiser: {_target_: kkl.FixedStep, step_size: 5.0}
  svgd: {step_size: 1.0, tempering_steps: 0}
dimension: 10
alpha: [1.0e-4, 1.0e-3, 0.01, 0.1, 0.5]
seeds: ${scaled:6,48}
budget:
  steps: 300
  evaluations: 301
  checkpoints: ${scaled:[0,10,40,120],[0,1,3,10,20,40,70,120,200]}
metrics: [w2, w2_fitted, w1_fitted]
snapshot_seeds: 0
best_possible: false
