# Showcase: KKL moves a million particles to the three rings. Not part of `kkl reproduce`.
#
# Exact W2 is out of reach at this size. The metric is the sliced W2, a lower bound on it.
defaults:
  - /flow_experiment
  - /problem@problems.three_rings: three_rings
  - /method@methods.kkl: kkl
  - _self_
methods:
  kkl:
    divergence: {alpha: 0.01, kernel: {bandwidth: 0.4}}
n: ${scaled:5000,1000000}
seeds: 1
budget: {steps: 100, checkpoints: [0, 20, 40, 70]}
metrics: [sliced_w2_fitted]
frames: 1
snapshot_steps: [0, 20, 40]
