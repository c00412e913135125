# Sixteen equal Gaussians of sd 0.1 on a grid of unit spacing; the source lies at a corner.
_target_: kkl.reproduce.problems.Transport
source: {_target_: kkl.laws.Normal, mean: [0, 0], covariance: 0.04}
target:
  _target_: kkl.laws.GaussianMixture
  weights: [1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1]
  means: [
    [0, 0], [0, 1], [0, 2], [0, 3],
    [1, 0], [1, 1], [1, 2], [1, 3],
    [2, 0], [2, 1], [2, 2], [2, 3],
    [3, 0], [3, 1], [3, 2], [3, 3],
  ]
  covariances: 0.01
n: 64
m: null
weighted: false
stratified: true
