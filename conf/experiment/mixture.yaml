# KKL, MMD and SVGD flow to four Gaussians in the plane, like for like.
#
# The KALE paper's: the problem. The KKL paper has no mixture in the plane.
# Ours: everything else. The baselines' settings are the best of baseline_tuning, and KKL's
# bandwidth is the best of 0.5, 1 and 1.5 on the same seeds. The KALE paper's is 0.5, at which both
# KKL and MMD do worse.
defaults:
  - /flow_experiment
  - /problem@problems.mixture: mixture
  - /method@methods.kkl: kkl
  - /method@methods.mmd: mmd
  - /method@methods.svgd: svgd
  - _self_
methods:
  kkl:
    divergence: {alpha: 0.01, kernel: {bandwidth: 1.5}}
  mmd:
    divergence: {kernel: {bandwidth: 2.0}}
  svgd: {kernel: {bandwidth: 0.15}, step_size: 0.2}
seeds: ${scaled:3,10}
budget:
  evaluations: 500
  checkpoints: ${scaled:[1,10,70],[1,3,7,15,40,80,150,300]}
metrics: [w2, w2_fitted, w1, w1_fitted, energy]
