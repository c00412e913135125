# The sliced Wasserstein distance, by L-BFGS.
_target_: kkl.Descent
divergence:
  _target_: my_research.sliced_w2
  _partial_: true  # hand over the function itself, with the arguments below filled in
  directions: 32
optimiser: {_target_: kkl.LBFGS}
