# KKL against the sliced distance on two moons.
defaults:
  - /flow_experiment
  - /problem@problems.two_moons: two_moons
  - /method@methods.kkl: kkl_annealed
  - /method@methods.sliced: sliced
  - _self_
seeds: ${scaled:2,20}  # quick, paper
budget: {evaluations: 500}
