# Four equal Gaussians of sd 0.25 in the plane, with 8n stratified points; the source lies near one.
defaults:
  - sampled_mixture
  - _self_
n: 64
stratified: true
