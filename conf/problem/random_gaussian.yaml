# One Gaussian to another in any dimension, with covariances drawn for each seed.
_target_: kkl.reproduce.problems.RandomGaussians
dimension: 10
components: 1
n: 50
m: null
