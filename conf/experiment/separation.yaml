# Where KKL, MMD and SVGD break as a mixture's modes move apart and the dimension grows.
#
# Not in the paper. Each method is tuned afresh on every case, by the leaderboard's search.
defaults:
  - /problem@problems.separated_modes: separated_modes
  - /method@methods.kkl: kkl
  - /method@methods.mmd: mmd
  - /method@methods.svgd: svgd
  - /leaderboard/search
  - _self_
_target_: kkl.reproduce.Separation
problems:
  separated_modes: {n: '${scaled:16,64}', m: '${scaled:128,512}'}
separation: ${scaled:[7,60],[8,40,200]}
dimension: ${scaled:[2,3],[2,5,10]}
seeds: ${scaled:[1000],[1000,1001]}
reported_seeds: ${scaled:2,12}
budget: {steps: null, evaluations: '${scaled:40,250}'}
