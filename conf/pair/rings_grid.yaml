# Unequal and equal blurred rings, restricted to a 7 × 17 grid.
_target_: kkl.reproduce.pairs.Pair
p:
  _target_: kkl.reference_laws.on_grid
  law:
    _target_: kkl.reference_laws.Mixture
    weights: [3, 2, 1]
    laws:
      - {_target_: kkl.laws.Ring, centre: [0, 0], radius: 0.3, blur: 0.08}
      - {_target_: kkl.laws.Ring, centre: [0, -0.75], radius: 0.3, blur: 0.08}
      - {_target_: kkl.laws.Ring, centre: [0, -1.5], radius: 0.3, blur: 0.08}
  low: [-0.45, -1.95]
  high: [0.45, 0.45]
  spacing: 0.15
q:
  _target_: kkl.reference_laws.on_grid
  law: {_target_: kkl.laws.Rings, centres: [[0, 0], [0, -0.75], [0, -1.5]], radius: 0.3, blur: 0.1}
  low: ${..p.low}
  high: ${..p.high}
  spacing: ${..p.spacing}
kernel: {_target_: kkl.Gaussian, bandwidth: 0.3}
