# The periodic kernel, for coordinates of period 1.
_target_: kkl.Periodic
bandwidth: 1.0
