# The three rings, against the same with 15% of the points scattered around them with sd 3.
_target_: kkl.reproduce.TwoLaws
p: {_target_: kkl.laws.Rings, centres: [[0, 0], [0, -0.75], [0, -1.5]], radius: 0.3}
q:
  _target_: kkl.reference_laws.Mixture
  weights: [0.85, 0.15]
  laws:
    - ${...p}
    - {_target_: kkl.laws.Normal, mean: [0, -0.75], covariance: 9.0}
