# The four equal Gaussians, against the same with 40% of the mass in one.
_target_: kkl.reproduce.TwoLaws
p:
  _target_: kkl.laws.GaussianMixture
  weights: [1, 1, 1, 1]
  means: [[0, 0], [0, 1.8], [1.8, 0], [1.8, 1.8]]
  covariances: 0.0625
q:
  _target_: kkl.laws.GaussianMixture
  weights: [2, 1, 1, 1]
  means: ${..p.means}
  covariances: ${..p.covariances}
