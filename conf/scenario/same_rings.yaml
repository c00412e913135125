# No difference: the three rings, twice.
_target_: kkl.reproduce.TwoLaws
p: {_target_: kkl.laws.Rings, centres: [[0, 0], [0, -0.75], [0, -1.5]], radius: 0.3}
