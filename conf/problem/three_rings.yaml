# The paper's three rings: evenly spaced target points, and a source inside a tiny ball.
_target_: kkl.reproduce.problems.EvenRings
source: {_target_: kkl.laws.Normal, mean: [0, -0.3], covariance: 1.0e-4}
centres: [[0, 0], [0, -0.75], [0, -1.5]]
radius: 0.3
score_blur: 0.02 # ours: SVGD needs a score, and a ring has none
n: 240
m: null
