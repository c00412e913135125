# The density 1 + 0.8 cos 2πx against the uniform law, on 32 points of the circle.
_target_: kkl.reproduce.pairs.Pair
p:
  _target_: kkl.reference_laws.on_grid
  law: {_target_: kkl.reference_laws.Cosine, amplitudes: [0.8]}
  low: [0]
  high: [0.96875]
  spacing: 0.03125
q:
  _target_: kkl.reference_laws.on_grid
  law: {_target_: kkl.reference_laws.Cosine, amplitudes: [0]}
  low: ${..p.low}
  high: ${..p.high}
  spacing: ${..p.spacing}
kernel: {_target_: kkl.Periodic, bandwidth: 0.5}
