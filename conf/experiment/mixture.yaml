# KKL, MMD and SVGD flow to four Gaussians in the plane, like for like.
#
# The KALE paper's: the problem and KKL's bandwidth. The KKL paper has no mixture in the plane.
# Ours: α, L-BFGS, the budget, the seeds, and the baselines' settings, which are the best of
# baseline_tuning.
defaults:
  - /flow_experiment
  - /problem@problems.mixture: mixture
  - /method@methods.kkl: kkl
  - /method@methods.mmd: mmd
  - /method@methods.svgd: svgd
  - _self_
methods:
  kkl:
    divergence: {alpha: 0.01, kernel: {bandwidth: 0.5}}
  mmd:
    divergence: {kernel: {bandwidth: 0.5}}
seeds: ${scaled:2,10}
budget: {evaluations: 500, checkpoints: '${scaled:6,9}'}
metrics: [w2, w2_fitted, energy]
