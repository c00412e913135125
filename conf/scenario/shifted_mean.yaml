# N(0, I) in the plane, against the same moved by 0.4.
_target_: kkl.reproduce.ChangedNormal
dimension: 2
shift: 0.4
