# Eight equal Gaussians of sd 0.3 on a circle of radius 4, against seven of them.
_target_: kkl.reproduce.TwoLaws
p:
  _target_: kkl.laws.GaussianMixture
  weights: [1, 1, 1, 1, 1, 1, 1, 1]
  means: [[4, 0], [2.83, 2.83], [0, 4], [-2.83, 2.83], [-4, 0], [-2.83, -2.83], [0, -4], [2.83, -2.83]]
  covariances: 0.09
q:
  _target_: kkl.laws.GaussianMixture
  weights: [1, 1, 1, 1, 1, 1, 1]
  means: [[2.83, 2.83], [0, 4], [-2.83, 2.83], [-4, 0], [-2.83, -2.83], [0, -4], [2.83, -2.83]]
  covariances: 0.09
dimension: 2
noise: 0.3 # the modes stay round in any dimension
