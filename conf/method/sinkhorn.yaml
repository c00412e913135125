# The Sinkhorn divergence by L-BFGS; epsilon is a squared length, set for data of unit scale.
_target_: kkl.Descent
divergence:
  _target_: kkl.baselines.Sinkhorn
  epsilon: 0.01
optimiser: {_target_: kkl.LBFGS}
