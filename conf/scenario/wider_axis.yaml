# N(0, I) in the plane, against the same with one coordinate 1.5 times as wide.
_target_: kkl.reproduce.ChangedNormal
dimension: 2
stretch: 1.5
