# The flows' final W₂ and KKL_α over n × α, beside MMD, SVGD and a true sample, with fitted rates.
#
# The paper has no such experiment. Each method's settings were chosen at n = 240, and are kept for
# every n. The leaderboard tunes on another mixture, with 64 particles, so this one has its own.
# The baselines keep the 500 evaluations for which they were tuned; KKL, which costs more, gets 300.
defaults:
  - /flow_experiment
  - /problem@problems.three_rings: three_rings
  - /problem@problems.mixture: sampled_mixture
  - /method@methods.kkl: kkl
  - /method@methods.mmd: mmd
  - /method@methods.svgd: svgd
  - _self_
_target_: kkl.reproduce.FlowScaling
settings:
  three_rings:
    kkl:
      bandwidth: ${tuned:three_rings,kkl,bandwidth}
    mmd:
      bandwidth: ${tuned:three_rings,mmd,bandwidth}
      max_move: ${tuned:three_rings,mmd,max_move}
    svgd:
      bandwidth: ${tuned:three_rings,svgd,bandwidth}
      step_size: ${tuned:three_rings,svgd,step_size}
  mixture:
    kkl: {bandwidth: 1.5}
    mmd: {bandwidth: 2.0}
    svgd: {bandwidth: 0.15, step_size: 0.2}
n: ${scaled:[30,60],[30,120,480]}
alpha: [0.001, 0.01, 0.1]
score_alphas: [0.001, 0.01, 0.1]
score_kernel: {_target_: kkl.Gaussian, bandwidth: 0.4}
seeds: ${scaled:2,8}
budget: {evaluations: '${scaled:40,300}', checkpoints: 0}
budgets:
  mmd: {evaluations: '${scaled:40,500}', checkpoints: 0}
  svgd: {evaluations: '${scaled:40,500}', checkpoints: 0}
metrics: [w2, w2_fitted]
best_possible: false
