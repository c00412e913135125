# How the KKL flow's final W2 depends on α and the bandwidth, beside the annealed flow and MMD.
defaults:
  - /flow_experiment
  - /problem@problems.three_rings: three_rings
  - /method@methods.kkl: kkl
  - /method@methods.kkl_annealed: kkl_annealed
  - /method@methods.mmd: mmd
  - _self_
report: sensitivity
problems:
  three_rings: {n: '${scaled:30,60}'}
grids:
  kkl:
    alpha: &alphas ${scaled:[0.01,0.1],[0.0001,0.001,0.01,0.1,0.5]}
    bandwidth: &bandwidths [0.05, 0.1, 0.2, 0.4, 0.8, 1.6]
  kkl_annealed: {alpha: *alphas, bandwidth: [0.125, 0.25, 0.5, 1.0, 2.0, 4.0]} # as wide a range
  mmd: {bandwidth: *bandwidths}
seeds: ${scaled:1,3}
budget: {evaluations: '${scaled:60,250}', checkpoints: 0}
metrics: [w2]
true_sample: false
snapshot_seeds: 0
