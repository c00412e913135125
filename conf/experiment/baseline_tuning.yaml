# The part of `tuning` from which three_rings and mixture take their settings.
defaults:
  - /problem@problems.three_rings: three_rings
  - /problem@problems.mixture: mixture
  - /method@methods.kkl: kkl
  - /method@methods.mmd: mmd
  - /method@methods.svgd: svgd
  - /leaderboard/search
  - _self_
_target_: kkl.reproduce.Tuning
problems:
  three_rings: {n: '${scaled:30,240}'}
  mixture: {n: '${scaled:16,64}'}
budget: {steps: null, evaluations: '${scaled:40,500}'}
