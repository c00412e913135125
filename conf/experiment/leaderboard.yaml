# Every method on six problems, each with its tuned settings and the same budget.
defaults:
  - /flow_experiment
  - /leaderboard/entrants
  - _self_
_target_: kkl.reproduce.Leaderboard
seeds: ${scaled:2,20}
budget:
  checkpoints: ${scaled:[1,10,30],[1,10,30,75,150,250,400]}
metrics: [w2, w2_fitted, stray_share, mode_weight_error]
frames: 1
tuned: null # the tuned.csv of `kkl run experiment=tuning`, to add to the built-in settings
thresholds: # W2; elsewhere that of the worst true sample
  three_rings: 0.02
