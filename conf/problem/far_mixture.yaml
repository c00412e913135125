# Three Gaussians of sd 0.2, weighted 11 : 4 : 1 and 200 sd apart; the source lies on the lightest.
_target_: kkl.reproduce.problems.Transport
source: {_target_: kkl.laws.Normal, mean: [0, 0], covariance: 1.0}
target:
  _target_: kkl.laws.GaussianMixture
  weights: [11, 4, 1]
  means: [[40, 0], [20, 34.641], [0, 0]]
  covariances: 0.04
n: 64
m: null
weighted: false
stratified: true
