# The experiments of `kkl reproduce`, in the order in which they start.
experiments:
  - three_rings
  - mixture
  - rings_as_published
  - rings_seeds
  - heart_to_spiral
  - gaussian_descent
  - mixture_descent
  - mixture_alphas
  - concentration_10d
  - concentration_by_dimension
  - concentration_2d
  - concentration_exponential
  - identities
  - sample_bound
  - alpha_bound
  - kernel_limit
  - flow_scaling
