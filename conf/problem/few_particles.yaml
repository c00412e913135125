# Sixteen particles summarise 256 points of the four Gaussians.
defaults:
  - mixture
  - _self_
n: 16
m: 256
