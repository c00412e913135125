# How often two-sample tests with KKL and its rivals detect a difference, and how often falsely.
#
# All of it is ours. Every test sees the same samples, and every kernel the same bandwidths.
defaults:
  - /method@methods.kkl: kkl
  - /method@methods.mmd: mmd
  - /method@methods.energy: energy
  - /method@methods.trace: trace
  - /scenario@scenarios.dropped_mode: dropped_mode
  - /scenario@scenarios.wrong_weight: wrong_weight
  - /scenario@scenarios.blur: blur
  - /scenario@scenarios.outliers: outliers
  - /scenario@scenarios.shifted_mean: shifted_mean
  - /scenario@scenarios.wider_axis: wider_axis
  - /scenario@scenarios.shrunk_normal: shrunk_normal
  - /scenario@scenarios.missing_digit: missing_digit
  - /scenario@scenarios.same_rings: same_rings
  - /scenario@scenarios.same_ties: same_ties
  - /scenario@scenarios.same_normal: same_normal
  - /scenario@scenarios.same_digits: same_digits
  - _self_
_target_: kkl.reproduce.Power
level: 0.05
n: 100
sizes: ${scaled:[25,100],[25,50,100,200]}
more_sizes:
  missing_digit: ${scaled:[],[400,800]} # no test does much below these
dimensions: ${scaled:[2,20],[2,5,20,50]}
by_dimension: [dropped_mode, shifted_mean, wider_axis, shrunk_normal]
checked: [dropped_mode, shifted_mean, same_rings] # against hyppo
# The test's default is 199 permutations. Fewer keep its level, and cost some power.
main: {runs: '${scaled:20,200}', permutations: '${scaled:19,199}'}
curves: {runs: '${scaled:5,60}', permutations: '${scaled:19,79}'}
nulls: {runs: '${scaled:20,400}', permutations: '${scaled:19,39}'}
outside: {runs: '${scaled:0,100}', permutations: 199} # hyppo first compiles for half a minute
