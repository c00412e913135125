# The paper's bound on the sampling error of KKL_α, or your own, and the law that the error follows.
defaults:
  - /pair@pairs.circle_grid: circle_grid
  - /pair@pairs.mixture_grid: mixture_grid
  - /pair@pairs.rings_grid: rings_grid
  - /pair@pairs.two_points: two_points
  - /pair@pairs.circle_equal: circle_equal
  - /pair@pairs.gaussian: gaussian # c is infinite here, so only the law is checked
  - _self_
_target_: kkl.reproduce.SampleBound
alphas: [0.001, 0.01, 0.1, 0.5]
sizes: ${scaled:[1e2,1e6,1e12,1e18],[1e1,1e2,1e3,1e4,1e6,1e9,1e12,1e15,1e18]}
m_over_n: [1.0, 10.0, 0.1]
thinnings: ${scaled:[0.01],[0.1,0.01,0.001]}
runs: ${scaled:30,2000}
fit_from: 10000
seed: 0
bound: kkl.sample_bound
bound_factor: 1.0
