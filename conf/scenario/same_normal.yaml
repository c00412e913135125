# No difference: N(0, I) in 20 dimensions, twice.
_target_: kkl.reproduce.ChangedNormal
dimension: 20
