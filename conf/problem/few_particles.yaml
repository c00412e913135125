# Forty particles summarise 2,000 points of the four Gaussians.
defaults:
  - mixture
  - _self_
n: 40
m: 2000
