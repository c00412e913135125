# The three rings, blurred and of unequal weights, against the same rings equal and blurred more.
_target_: kkl.reproduce.pairs.Pair
p:
  _target_: kkl.reference_laws.Mixture
  weights: [3, 2, 1]
  laws:
    - {_target_: kkl.laws.Ring, centre: [0, 0], radius: 0.3, blur: 0.08}
    - {_target_: kkl.laws.Ring, centre: [0, -0.75], radius: 0.3, blur: 0.08}
    - {_target_: kkl.laws.Ring, centre: [0, -1.5], radius: 0.3, blur: 0.08}
q: {_target_: kkl.laws.Rings, centres: [[0, 0], [0, -0.75], [0, -1.5]], radius: 0.3, blur: 0.1}
kernel: {_target_: kkl.Gaussian, bandwidth: 0.4}
