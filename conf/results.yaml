# The experiments of `kkl reproduce --all`, which are those in results/, in the order of their start.
#
# A stage begins when the one before is stored, and reads the settings that it tuned.
stages:
  - - power
    - coverage
    - generator
    - identities
    # The paper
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
    # The bounds
    - sample_bound
    - alpha_bound
    - kernel_limit
    # Flows that need no tuned table
    - three_rings_large
    - annealing
    - sensitivity
    - separation
    # Tuning
    - density_tuning
    - tuning
  - - three_rings
    - mixture
    - flow_scaling
    - density_target
    - leaderboard
  - - speed # It needs an idle machine.

experiments: null # only these
skip: []
