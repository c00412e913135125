# One Gaussian to another in any dimension, with random covariances.
_target_: kkl.reproduce.problems.RandomGaussians
dimension: 10
components: 1
n: 50
m: null
runs_per_draw: 1 # how many seeds share the laws
