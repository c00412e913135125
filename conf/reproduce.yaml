# The experiments of `kkl reproduce`, in the order in which they start.
experiments:
  - three_rings
  - mixture
