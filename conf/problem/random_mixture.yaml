# A Gaussian to a mixture of two in any dimension, with random covariances.
defaults:
  - random_gaussian
  - _self_
components: 2
