# The paper's concentration plot by dimension, with a bandwidth that shrinks as n grows.
#
# The paper's: the kind of laws, the dimensions, the bandwidth, α, the sizes and the runs.
# Ours: the covariances, which it did not seed, and a further draw for each run at the largest n.
_target_: kkl.reproduce.Concentration
p: {_target_: kkl.reproduce.random_normal, dimension: 2, mean: 0.0, seed: 0, role: p}
q: {_target_: kkl.reproduce.random_normal, dimension: 2, mean: 1.0, seed: 0, role: q}
dimensions: [20, 10, 5, 4, 3, 2]
bandwidth: shrinking
alphas: [0.01]
sizes: ${scaled:[5,10,20,50,100,200],[5,10,15,20,30,40,50,60,80,100,120,150,200,250,300,400,500,600,800,1000]}
seeds: ${scaled:8,20}
