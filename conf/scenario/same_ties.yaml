# No difference, and many ties: one law on five points, twice.
_target_: kkl.reproduce.TwoLaws
p:
  _target_: kkl.reference_laws.Finite
  points: [[0, 0], [0, 1], [1, 0], [1, 1], [3, 2]]
  weights: [16, 8, 4, 2, 1]
