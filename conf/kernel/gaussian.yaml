# The Gaussian kernel, as in the paper.
_target_: kkl.Gaussian
bandwidth: median
