# The Laplace kernel.
_target_: kkl.Laplace
bandwidth: median
