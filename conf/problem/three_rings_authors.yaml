# The three rings from the very source points of the authors' one run, whatever the seed.
defaults:
  - three_rings
  - _self_
source: {_target_: kkl.reproduce.problems.AuthorsDraw}
