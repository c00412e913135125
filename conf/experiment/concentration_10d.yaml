# The paper's figure 1: KKL_α of two normal samples in 10 dimensions against n, for seven α.
#
# The paper's: the kind of laws, the bandwidth, the α, the sizes and the runs.
# Ours: the covariances, which it did not seed, and a further draw for each run at the largest n.
_target_: kkl.reproduce.Concentration
p: {_target_: kkl.reproduce.random_normal, dimension: 10, mean: 0.4, seed: 0, role: p}
q: {_target_: kkl.reproduce.random_normal, dimension: 10, mean: 0.0, seed: 0, role: q}
bandwidth: 10.0
alphas: [1.0e-6, 1.0e-5, 1.0e-4, 1.0e-3, 0.01, 0.1, 0.5]
sizes: ${scaled:[5,10,20,50,100,200],[5,10,15,20,30,40,50,60,80,100,120,150,200,250,300,400,500,600,800,1000]}
seeds: ${scaled:20,50}
