# Three Gaussians of sd 1, weighted 2 : 1 : 1, at any distance and in any dimension.
_target_: kkl.reproduce.problems.SeparatedModes
separation: 20.0
dimension: 2
n: 64
m: 512
