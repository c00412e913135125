# Two points so far apart that KKL is the ordinary KL of their weights.
_target_: kkl.reproduce.pairs.Pair
p: {_target_: kkl.reference_laws.Finite, points: [[0], [10]], weights: [3, 1]}
q: {_target_: kkl.reference_laws.Finite, points: [[0], [10]], weights: [1, 1]}
kernel: {_target_: kkl.Gaussian, bandwidth: 1.0}
