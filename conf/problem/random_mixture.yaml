# A Gaussian to a mixture of two in any dimension, with covariances drawn for each seed.
defaults:
  - random_gaussian
  - _self_
components: 2
