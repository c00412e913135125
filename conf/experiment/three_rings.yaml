# KKL, MMD and SVGD flow to the paper's three rings, like for like.
#
# The paper's: the problem, and KKL's use of L-BFGS. rings_as_published has its settings too.
# Ours: one budget for all, the seeds, L-BFGS for MMD too, and the leaderboard's tuned settings.
defaults:
  - /flow_experiment
  - /problem@problems.three_rings: three_rings
  - /method@methods.kkl: kkl
  - /method@methods.mmd: mmd
  - /method@methods.svgd: svgd
  - _self_
methods:
  kkl:
    divergence:
      alpha: ${tuned:three_rings,kkl,alpha}
      kernel: {bandwidth: '${tuned:three_rings,kkl,bandwidth}'}
  mmd:
    divergence:
      kernel: {bandwidth: '${tuned:three_rings,mmd,bandwidth}'}
    optimiser: {max_move: '${tuned:three_rings,mmd,max_move}'}
  svgd:
    kernel: {bandwidth: '${tuned:three_rings,svgd,bandwidth}'}
    step_size: ${tuned:three_rings,svgd,step_size}
seeds: ${scaled:3,10}
budget:
  evaluations: 500
  checkpoints: ${scaled:[1,10,70],[1,3,7,15,40,80,150,300]}
metrics: [w2, w2_fitted, w1, w1_fitted, energy, mixture_w2]
