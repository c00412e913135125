# A filled heart to a spiral, both in [−1, 1]². The paper's shapes are images; these are formulas.
_target_: kkl.reproduce.problems.Transport
source: {_target_: kkl.reproduce.problems.Heart}
target: {_target_: kkl.reproduce.problems.Spiral, turns: 2.0, radius: 0.95, width: 0.1}
n: 500
m: null
