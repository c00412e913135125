# The paper's bound on the sampling error of KKL_α, and the rate in n that samples really have.
defaults:
  - /pair@pairs.circle: circle
  - /pair@pairs.mixture_grid: mixture_grid
  - /pair@pairs.rings_grid: rings_grid
  - /pair@pairs.gaussian: gaussian # c is infinite here, so only the rate is measured
  - _self_
_target_: kkl.reproduce.SampleBound
alphas: [0.001, 0.01, 0.1, 0.5]
sizes: ${scaled:[10,100,300,1000],[10,30,100,300,1000,3000,10000,30000,100000]}
m_over_n: [1.0, 10.0, 0.1]
runs: ${scaled:10,50}
fit_from: 100
seed: 0
bound_factor: 1.0
