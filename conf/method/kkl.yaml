# The regularised kernel Kullback-Leibler divergence at one bandwidth, by L-BFGS.
_target_: kkl.Descent
divergence:
  _target_: kkl.KKL
  alpha: 0.01
  kernel: {_target_: kkl.Gaussian, bandwidth: median}
optimiser: {_target_: kkl.LBFGS}
