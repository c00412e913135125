# A small normal cloud flows to two moons.
_target_: kkl.reproduce.problems.Transport
source: {_target_: kkl.laws.Normal, mean: [0.5, 0.25], covariance: 0.04}
target: {_target_: my_research.TwoMoons, noise: 0.05}
n: 200
