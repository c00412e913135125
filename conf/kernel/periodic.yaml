# The periodic kernel, for angles.
_target_: kkl.Periodic
bandwidth: median
