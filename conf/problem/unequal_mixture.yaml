# The four Gaussians with unequal weights; the source lies near the lightest.
defaults:
  - mixture
  - _self_
target:
  weights: [0.1, 0.15, 0.25, 0.5]
n: 80 # the modes get 8, 12, 20 and 40
