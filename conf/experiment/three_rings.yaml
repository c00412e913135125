# KKL, MMD and SVGD flow to the paper's three rings, like for like.
#
# The paper's: the problem, and KKL's α, bandwidth and use of L-BFGS.
# Ours: one budget of evaluations for all, many seeds, L-BFGS for MMD too, and the baselines'
# settings, which did best on seeds 100 to 102 (docs/experiments.md has the grids).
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
    divergence: {kernel: {bandwidth: 0.4}}
seeds: ${scaled:3,10}
budget: {evaluations: '${scaled:500,1000}', checkpoints: '${scaled:6,9}'}
metrics: [w2, w2_fitted, energy]
