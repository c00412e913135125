# @package _global_
# The paper's sizes and run counts.
scale: paper
