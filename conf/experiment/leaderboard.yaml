# Every method on nine problems, each with its tuned settings and the same budget.
defaults:
  - /flow_experiment
  - /leaderboard/entrants
  - _self_
_target_: kkl.reproduce.Leaderboard
seeds: ${scaled:2,20}
budget:
  checkpoints: ${scaled:[1,10,20],[1,10,25,50,75,100,150,200,275,350,425]}
metrics: [w2, w2_fitted, mixture_w2, stray_share, mode_weight_error, mode_spread]
frames: 1
tuned: null # the tuned.csv of `kkl run experiment=tuning`, to add to the built-in settings
subject: null # the method of the head-to-head table; by default the first
thresholds: # W2; elsewhere that of the worst true sample
  three_rings: 0.02
