# KKL, MMD and SVGD flow to four Gaussians in the plane, like for like.
#
# The KALE paper's: the two laws. The KKL paper has no mixture in the plane.
# Ours: everything else, with the leaderboard's tuned settings.
defaults:
  - /flow_experiment
  - /problem@problems.mixture: mixture
  - /method@methods.kkl: kkl
  - /method@methods.mmd: mmd
  - /method@methods.svgd: svgd
  - _self_
methods:
  kkl:
    divergence:
      alpha: ${tuned:mixture,kkl,alpha}
      kernel: {bandwidth: '${tuned:mixture,kkl,bandwidth}'}
  mmd:
    divergence:
      kernel: {bandwidth: '${tuned:mixture,mmd,bandwidth}'}
    optimiser: {max_move: '${tuned:mixture,mmd,max_move}'}
  svgd:
    kernel: {bandwidth: '${tuned:mixture,svgd,bandwidth}'}
    step_size: ${tuned:mixture,svgd,step_size}
seeds: ${scaled:3,10}
budget:
  evaluations: 500
  checkpoints: ${scaled:[1,10,70],[1,3,7,15,40,80,150,300]}
metrics: [w2, w2_fitted, w1, w1_fitted, energy, mixture_w2, mode_weight_error, mode_spread]
