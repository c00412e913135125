# Four narrow Gaussians of unequal weights against four wider, equal ones.
_target_: kkl.reproduce.pairs.Pair
p:
  _target_: kkl.laws.GaussianMixture
  weights: [4, 3, 2, 1]
  means: [[0.1, 0], [0, 1.7], [1.8, 0.1], [1.7, 1.8]]
  covariances: 0.04
q:
  _target_: kkl.laws.GaussianMixture
  weights: [1, 1, 1, 1]
  means: [[0, 0], [0, 1.8], [1.8, 0], [1.8, 1.8]]
  covariances: 0.0625
kernel: {_target_: kkl.Gaussian, bandwidth: 1.0}
