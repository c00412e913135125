# Figure 2 as published: one run on the three rings, each method with its own optimiser and budget.
#
# The paper's: the source's very points, and every setting of kkl, kkl_fixed_step, kale and mmd.
# Ours: kkl_our_lbfgs, which is kkl with our optimiser and 300 iterations, and svgd, which is not
# tuned here. three_rings is the fair comparison. The quick scale cuts KALE and MMD short.
defaults:
  - /flow_experiment
  - /problem@problems.three_rings: three_rings_authors
  - /method@methods.kale: kale
  - /method@methods.mmd: mmd
  - /method@methods.kkl: kkl
  - /method@methods.kkl_fixed_step: kkl
  - /method@methods.kkl_our_lbfgs: kkl
  - /method@methods.svgd: svgd
  - _self_
report: rings_as_published
methods:
  kkl:
    divergence: {kernel: {bandwidth: 0.4}}
    optimiser: {_target_: kkl.reproduce.PublishedLBFGSB}
  kkl_fixed_step:
    divergence: {alpha: 0.001, kernel: {bandwidth: 0.3}}
    optimiser: {_target_: kkl.FixedStep, step_size: 0.01}
  kkl_our_lbfgs:
    divergence: {alpha: 0.01, kernel: {bandwidth: 0.4}}
  kale:
    divergence: {regularisation: 1.0e-3, kernel: {bandwidth: 0.2236}}
    optimiser: {_target_: kkl.FixedStep, step_size: 1.0e-4}
  mmd:
    divergence: {kernel: {bandwidth: 0.2236}}
    optimiser: {_target_: kkl.FixedStep, step_size: 5.0e-4}
  svgd: {kernel: {bandwidth: 0.1}, step_size: 0.05}
grids:
  kkl: {alpha: [0.001, 0.01, 0.1]}
seeds: 1
# The paper's T counts hundredths of a budget, and its panels are at T = 0, 2, 30 and 60.
budget:
  steps: 300
  checkpoints: ${scaled:[0,6,90,180],[0,3,6,15,30,60,90,135,180,240]}
budgets:
  kkl:
    steps: 100
    checkpoints: ${scaled:[0,2,30,60],[0,1,2,5,10,20,30,40,50,60,80]}
  svgd:
    steps: 500
    checkpoints: ${scaled:[0,10,150,300],[0,5,10,25,50,100,150,225,300,400]}
  kale:
    steps: ${scaled:2000,50000}
    checkpoints: ${scaled:[0,40,600,1200],[0,10,500,1000,2500,5000,10000,15000,22500,30000,40000]}
  mmd: ${budgets.kale}
metrics: [w2, w2_fitted, energy]
best_possible: false
