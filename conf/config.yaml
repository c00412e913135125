# The settings of `kkl run` and `kkl reproduce`. An experiment adds its own keys beside these.
defaults:
  - _self_
  - scale: quick
  - experiment@_global_: null
  - override hydra/launcher: joblib
  - override hydra/hydra_logging: none
  - override hydra/job_logging: none

out: null  # results/ for an unchanged experiment at the paper's scale, otherwise outputs/
cache: .kkl-cache
device: cpu
dry_run: false
draw: true  # false leaves the figures and tables to `kkl report`
replace: false  # true lets a run replace results that are much larger, or at the paper's scale
report: null  # in place of the experiment's own: a built-in one, or your function my_module.draw
jobs: null  # workers: one per core under joblib, 16 under Slurm

hydra:
  output_subdir: null
  job:
    name: kkl
