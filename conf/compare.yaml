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

test: [kkl, mmd, energy] # those that get a p-value of their own in the table
permutations: 199 # 0 skips the answer and every test
test_points: null # a side; default: a million for kkl, mmd, energy and trace, and 200 for others
seed: 0

format: table # or json
draw: null # whether to write the figure; default: with the table, or if out is given
out: null # the figure's folder; default: outputs/A_vs_B
device: cpu
