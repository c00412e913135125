# The skewed posterior of a logistic regression on twelve made-up observations; the source is the prior.
_target_: kkl.reproduce.DensityProblem
source: {_target_: kkl.laws.Normal, mean: [0, 0], covariance: 9.0}
target:
  _target_: kkl.reproduce.problems.LogisticPosterior
  inputs: [-1.0, -0.7, -0.4, -0.1, 0.2, 0.5, 0.8, 1.1, 1.4, 1.7, 2.0, 2.3]
  outcomes: [0, 0, 0, 0, 0, 1, 0, 1, 1, 1, 1, 1]
  prior_deviation: 3.0
n: 100
m: 1000
