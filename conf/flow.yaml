defaults:
  - point_files
  - method: kkl_annealed # or any other of `kkl list`
  - _self_

steps: 500 # at most; also the length of an annealed method's schedule
alpha: null # these three replace the method's own
bandwidth: null
step_size: null
standardise: false # true moves in each column's standard deviation; the output keeps its units
seed: 0
max_points: 2048 # a side; beyond it, the curve has bounds on W2. The flow uses every point
out: null # default: outputs/SOURCE_to_TARGET
device: cpu

first:
  weights: null # particles weigh the same, so weights= is the target's
