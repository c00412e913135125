# The inverse multiquadric kernel, with heavy tails.
_target_: kkl.InverseMultiquadric
bandwidth: median
