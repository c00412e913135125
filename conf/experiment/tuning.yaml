# Tune every method of the leaderboard on every problem, with the same search and budget.
defaults:
  - /leaderboard/entrants
  - /leaderboard/search
  - _self_
_target_: kkl.reproduce.Tuning
