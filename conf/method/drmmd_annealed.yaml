# DrMMD from coarse to fine, with birth-death jumps, at scales taken from the data.
defaults:
  - drmmd@method
  - _self_
_target_: kkl.Annealed
evaluations: null # the whole budget
middle: 0.6
last: 1.5
floor: 4.0
method:
  divergence:
    kernel: {bandwidth: 1.0} # in units of each stage's length
  jumps: {_target_: kkl.Jumps}
