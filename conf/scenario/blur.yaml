# The three rings, against the same blurred by N(0, 0.1² I).
_target_: kkl.reproduce.TwoLaws
p: {_target_: kkl.laws.Rings, centres: [[0, 0], [0, -0.75], [0, -1.5]], radius: 0.3}
q: {_target_: kkl.laws.Rings, centres: '${..p.centres}', radius: '${..p.radius}', blur: 0.1}
