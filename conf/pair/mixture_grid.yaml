# An unequal and an equal mixture of four Gaussians, restricted to an 11 × 11 grid.
_target_: kkl.reproduce.pairs.Pair
p:
  _target_: kkl.reference_laws.on_grid
  law:
    _target_: kkl.laws.GaussianMixture
    weights: [4, 3, 2, 1]
    means: [[0.1, 0], [0, 1.7], [1.8, 0.1], [1.7, 1.8]]
    covariances: 0.12
  low: [-0.6, -0.6]
  high: [2.4, 2.4]
  spacing: 0.3
q:
  _target_: kkl.reference_laws.on_grid
  law:
    _target_: kkl.laws.GaussianMixture
    weights: [1, 1, 1, 1]
    means: [[0, 0], [0, 1.8], [1.8, 0], [1.8, 1.8]]
    covariances: 0.16
  low: ${..p.low}
  high: ${..p.high}
  spacing: ${..p.spacing}
kernel: {_target_: kkl.Gaussian, bandwidth: 0.5}
