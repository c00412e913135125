# N(0, I) in 20 dimensions, against 0.8 · N(0, I).
_target_: kkl.reproduce.ChangedNormal
dimension: 20
scale: 0.8
