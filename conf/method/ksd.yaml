# Kernel Stein discrepancy descent, which needs the target's score, by L-BFGS.
_target_: kkl.Descent
divergence:
  _target_: kkl.baselines.KSD
  kernel: {_target_: kkl.InverseMultiquadric, bandwidth: median}
optimiser: {_target_: kkl.LBFGS}
