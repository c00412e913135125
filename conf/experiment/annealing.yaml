# The default annealed flows on the paper's rings, with no tuning at all.
defaults:
  - /flow_experiment
  - /problem@problems.three_rings: three_rings
  - /method@methods.kkl_annealed: kkl_annealed
  - /method@methods.mmd_annealed: mmd_annealed
  - /method@methods.energy: energy
  - _self_
n: ${scaled:60,240}
seeds: ${scaled:2,20}
budget: {evaluations: 500, checkpoints: [1, 30, 150, 400]}
frames: 12
