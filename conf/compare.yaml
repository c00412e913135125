defaults:
  - point_files
  - kernel: gaussian
  - _self_

# w2, w1, or any method of `kkl list` that descends a divergence, your own included.
divergences: [kkl, mmd, kale, drmmd, energy, sinkhorn, w2, w1]
alpha: 0.01
bandwidth: auto # a length, median, or auto: the median distance, doubled while KKL saturates
regularisation: 0.01 # of KALE and DrMMD
epsilon: null # of Sinkhorn, a squared length; default: (bandwidth / 4)²
standardise: false # true measures each column in its standard deviation over both files
max_points: 2048 # a side; beyond it, costly values are bounded or subsampled. null never does

test: [kkl, mmd, energy] # those that get a permutation p-value
permutations: 199 # 0 skips the test
test_points: 200 # a side
seed: 0

format: table # or json
device: cpu
