# The unequal mixture, known only by its density; the source is a wide normal law around it.
_target_: kkl.reproduce.DensityProblem
source: {_target_: kkl.laws.Normal, mean: [0.9, 0.9], covariance: 1.0}
target:
  _target_: kkl.laws.GaussianMixture
  weights: [0.1, 0.15, 0.25, 0.5]
  means: [[0, 0], [0, 1.8], [1.8, 0], [1.8, 1.8]]
  covariances: 0.0625
n: 100
m: 2000
