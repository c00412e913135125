# Three well-separated Gaussians of sd 0.5 in ten dimensions; the source lies between them.
_target_: kkl.reproduce.problems.Transport
source: {_target_: kkl.laws.Normal, mean: [0, 0, 0, 0, 0, 0, 0, 0, 0, 0], covariance: 0.25}
target:
  _target_: kkl.laws.GaussianMixture
  weights: [1, 1, 1]
  means:
    - [2, 2, 2, 0, 0, 0, 0, 0, 0, 0]
    - [0, 0, 0, 2, 2, 2, 0, 0, 0, 0]
    - [0, 0, 0, 0, 0, 0, 2, 2, 2, 2]
  covariances: 0.25
n: 66
m: null
weighted: false
stratified: true
