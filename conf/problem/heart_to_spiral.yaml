# A filled heart to a spiral of four thick arms, both in [−1, 1]².
#
# The paper's shapes are images. These formulas match two of their measures at n = 500: a mean kernel
# value of 0.013 within the target at σ = 0.0707, and a W2 of 0.325 between the two shapes.
_target_: kkl.reproduce.problems.Transport
source: {_target_: kkl.reproduce.problems.Heart}
target: {_target_: kkl.reproduce.problems.Pinwheel, arms: 4, twist: 0.25, fill: 0.5}
n: 500
m: null
