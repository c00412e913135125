# KKL beside the ordinary KL and MMD, as the bandwidth shrinks and as two laws move apart.
_target_: kkl.reproduce.KernelLimit
variance_p: 0.5
variance_q: 1.5
distance: 2.0
bandwidth: 1.0
bandwidths: ${scaled:[0.1,0.3,1.0,3.0,10.0],[0.03,0.05,0.1,0.2,0.3,0.5,1.0,2.0,3.0,5.0,10.0,20.0,30.0]}
distances: ${scaled:[0.3,1.0,3.0,10.0,30.0],[0.1,0.2,0.3,0.5,0.7,1.0,1.5,2.0,3.0,4.0,5.0,7.0,10.0,15.0,20.0,30.0]}
alphas: [1.0e-6, 1.0e-3, 0.1]
