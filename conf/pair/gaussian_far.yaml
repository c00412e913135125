# Two normal laws on the line that lie further apart, with 1/μ = √3 e^(25/8).
_target_: kkl.reproduce.pairs.Pair
p: {_target_: kkl.laws.Normal, mean: [2.5], covariance: 0.5}
q: {_target_: kkl.laws.Normal, mean: [0], covariance: 1.5}
kernel: {_target_: kkl.Gaussian, bandwidth: 1.0}
