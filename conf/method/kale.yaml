# The KL approximate lower-bound estimator at one bandwidth, by L-BFGS.
_target_: kkl.Descent
divergence:
  _target_: kkl.baselines.KALE
  regularisation: 1.0e-3
  kernel: {_target_: kkl.Gaussian, bandwidth: median}
optimiser: {_target_: kkl.LBFGS}
