# The energy distance, which has no bandwidth, by L-BFGS.
_target_: kkl.Descent
divergence:
  _target_: kkl.baselines.Energy
optimiser: {_target_: kkl.LBFGS}
