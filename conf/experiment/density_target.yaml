# KKL on importance-weighted points against SVGD on the score, for a mixture and a posterior.
#
# Not in the paper. `tuned` holds the best settings of density_tuning. The energy distance has
# none, and shows what the weighted points alone are worth.
defaults:
  - /flow_experiment
  - /problem@problems.mixture_density: mixture_density
  - /problem@problems.logistic_posterior: logistic_posterior
  - /method@methods.kkl_annealed.method: kkl
  - /method@methods.svgd: svgd
  - /method@methods.energy: energy
  - _self_
_target_: kkl.reproduce.DensityExperiment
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
tuned:
  mixture_density:
    kkl_annealed: {alpha: 0.01, middle: 1.5}
    svgd: {bandwidth: 3.0, step_size: 0.05}
  logistic_posterior:
    kkl_annealed: {alpha: 0.1, middle: 0.6}
    svgd: {bandwidth: 1.0, step_size: 0.2}
seeds: ${scaled:1,10}
budget: {evaluations: 150, checkpoints: 8}
budgets:
  svgd: {evaluations: 1000, checkpoints: 8} # its steps are far cheaper
metrics: [w2, mode_weight_error]
best_possible: false
