# Four equal Gaussians of sd 0.25 in the plane, as in the KALE paper: n independent target points.
_target_: kkl.reproduce.problems.Transport
source: {_target_: kkl.laws.Normal, mean: [-0.18, -0.18], covariance: 0.04}
target:
  _target_: kkl.laws.GaussianMixture
  weights: [1, 1, 1, 1]
  means: [[0, 0], [0, 1.8], [1.8, 0], [1.8, 1.8]]
  covariances: 0.0625
n: 240
m: null
weighted: false
