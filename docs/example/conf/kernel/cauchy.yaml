# The Cauchy kernel.
_target_: my_research.Cauchy
bandwidth: median
