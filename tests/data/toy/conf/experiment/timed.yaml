# Timed alone.
defaults: [toy, _self_]
_target_: toy_experiment.TimedToy
