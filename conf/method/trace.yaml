# The kernel trace distance at one bandwidth, by L-BFGS.
_target_: kkl.Descent
divergence:
  _target_: kkl.baselines.TraceDistance
  kernel: {_target_: kkl.Gaussian, bandwidth: median}
optimiser: {_target_: kkl.LBFGS}
