# @package _global_
# The problems, methods and budgets that density_target and its tuning share.
defaults:
  - /problem@problems.mixture_density: mixture_density
  - /problem@problems.logistic_posterior: logistic_posterior
  - /method@methods.kkl_annealed.method: kkl
  - /method@methods.svgd: svgd
  - _self_
methods:
  kkl_annealed: # without jumps
    _target_: kkl.Annealed
    evaluations: null
    middle: 0.6
    # Weighted points hold no detail at their own spacing, and a narrow kernel has full rank.
    last: 8.0
    method:
      divergence:
        kernel: {bandwidth: 1.0}
budget: {steps: null, evaluations: 150, checkpoints: 8}
budgets:
  svgd: {evaluations: 1000, checkpoints: 8} # its steps are far cheaper
