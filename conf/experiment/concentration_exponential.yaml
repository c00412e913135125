# The paper's concentration plot for a normal against an exponential law, beside the exact values.
# All settings are the paper's, at both scales.
_target_: kkl.reproduce.Concentration
p: {_target_: kkl.laws.Normal, mean: [2], covariance: 1.0}
q: {_target_: kkl.reference_laws.Exponential, rate: 1.0}
bandwidth: 1.4142135623730951
alphas: [1.0e-4, 1.0e-3, 0.01, 0.1]
sizes: [5, 10, 15, 20, 30, 40, 50, 60, 80, 100, 120, 150, 200]
seeds: 100
