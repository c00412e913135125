# The three rings blurred by N(0, 0.03² I), whose score is exact.
_target_: kkl.reproduce.problems.Transport
source: {_target_: kkl.laws.Normal, mean: [0, -0.3], covariance: 1.0e-4}
target:
  _target_: kkl.laws.Rings
  centres: [[0, 0], [0, -0.75], [0, -1.5]]
  radius: 0.3
  blur: 0.03
n: 66
m: null
stratified: true
