# @package _global_
# Few seeds and small sizes: minutes on a laptop.
scale: quick
