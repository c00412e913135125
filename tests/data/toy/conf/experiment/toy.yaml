# Two methods on a few seeds.
_target_: toy_experiment.Toy
alpha: 0.5
seeds: ${scaled:2,3}
level: 0
data: null
methods:
  with_alpha:
    _target_: toy_experiment.Method
    alpha: ${alpha}
    kernel: {_target_: kkl.Gaussian, bandwidth: 2}
  without:
    _target_: toy_experiment.Method
    kernel: {_target_: kkl.Gaussian, bandwidth: 3}
