# The paper's bound on |KKL_α − KKL|, or your own, checked against exact population values.
defaults:
  - /pair@pairs.mixture: mixture
  - /pair@pairs.rings: rings
  - /pair@pairs.gaussian: gaussian
  - /pair@pairs.gaussian_far: gaussian_far
  - /pair@pairs.circle: circle
  - /pair@pairs.torus: torus
  - _self_
_target_: kkl.reproduce.AlphaBound
alphas: [1.0e-6, 1.0e-5, 1.0e-4, 1.0e-3, 3.0e-3, 0.01, 0.03, 0.1, 0.3, 0.5, 0.7, 0.9]
blends: ${scaled:[1.0],[1.0,0.5,0.2,0.05]}
searches: ${scaled:1,5}
draws: ${scaled:200,1000}
refinements: ${scaled:300,2000}
bound: kkl.alpha_bound
bound_factor: 1.0
