# KKL, MMD and SVGD flow to the paper's three rings, like for like.
#
# The paper's: the problem, and KKL's α, bandwidth and use of L-BFGS.
# Ours: one budget for all, the seeds, L-BFGS for MMD too, and the baselines' settings, which are
# the best of baseline_tuning.
defaults:
  - /flow_experiment
  - /problem@problems.three_rings: three_rings
  - /method@methods.kkl: kkl
  - /method@methods.mmd: mmd
  - /method@methods.svgd: svgd
  - _self_
methods:
  kkl:
    divergence: {alpha: 0.01, kernel: {bandwidth: 0.4}}
  mmd:
    divergence: {kernel: {bandwidth: 0.2}}
  svgd: {kernel: {bandwidth: 0.1}, step_size: 0.05}
seeds: ${scaled:3,10}
budget:
  evaluations: 500
  checkpoints: ${scaled:[1,10,70],[1,3,7,15,40,80,150,300]}
metrics: [w2, w2_fitted, w1, w1_fitted, energy]
