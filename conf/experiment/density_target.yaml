# KKL on importance-weighted points against SVGD on the score, for a mixture and a posterior.
#
# Not in the paper. The settings are those that density_tuning chose. The energy distance has
# none, and shows what the weighted points alone are worth.
defaults:
  - /flow_experiment
  - /density/entrants
  - /method@methods.energy: energy
  - _self_
_target_: kkl.reproduce.DensityExperiment
tuned:
  mixture_density:
    kkl_annealed:
      alpha: ${tuned:mixture_density,kkl_annealed,alpha}
      middle: ${tuned:mixture_density,kkl_annealed,middle}
    svgd:
      bandwidth: ${tuned:mixture_density,svgd,bandwidth}
      step_size: ${tuned:mixture_density,svgd,step_size}
      tempering_steps: ${tuned:mixture_density,svgd,tempering_steps}
  logistic_posterior:
    kkl_annealed:
      alpha: ${tuned:logistic_posterior,kkl_annealed,alpha}
      middle: ${tuned:logistic_posterior,kkl_annealed,middle}
    svgd:
      bandwidth: ${tuned:logistic_posterior,svgd,bandwidth}
      step_size: ${tuned:logistic_posterior,svgd,step_size}
      tempering_steps: ${tuned:logistic_posterior,svgd,tempering_steps}
seeds: ${scaled:1,10}
metrics: [w2, mode_weight_error]
best_possible: false
