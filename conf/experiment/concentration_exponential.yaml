# The paper's concentration plot for a normal against an exponential law, beside the exact values.
# All settings are the paper's.
_target_: kkl.reproduce.Concentration
p: {_target_: kkl.laws.Normal, mean: [2], covariance: 1.0}
q: {_target_: kkl.reference_laws.Exponential, rate: 1.0}
bandwidth: 1.4142135623730951
alphas: [1.0e-4, 1.0e-3, 0.01, 0.1]
sizes: ${scaled:[5,10,20,50,100,200],[5,10,15,20,30,40,50,60,80,100,120,150,200]}
seeds: ${scaled:10,100}
