defaults:
  - point_files
  - method: kkl_annealed # or any other of `kkl list`
  - _self_

steps: 500 # at most; also the length of an annealed method's schedule
alpha: null # these three replace the method's own
bandwidth: null
step_size: null
seed: 0
max_points: 2048 # a side, for the W2 of the curve; the flow itself uses every point
out: null # default: outputs/SOURCE_to_TARGET
device: cpu

first:
  weights: null # particles weigh the same, so weights= is the target's
