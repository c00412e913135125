# A filled heart to one thin band along a spiral, which is twice as dense as the paper's shape.
_target_: kkl.reproduce.problems.Transport
source: {_target_: kkl.reproduce.problems.Heart}
target: {_target_: kkl.reproduce.problems.Spiral, turns: 2.0, radius: 0.95, width: 0.1}
n: 500
m: null
