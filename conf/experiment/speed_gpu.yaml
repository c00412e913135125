# The cases of the speed benchmark that are large enough for a GPU, which it needs.
defaults:
  - speed
  - _self_
device: cuda
seconds: 0.5
threads: [8] # for what stays on the CPU, such as FINUFFT
run: [rings_1000, rings_2000, against_mmd, rings_100000, rings_1000000, full_rank, bound_256, batch_64, energy_10000, sinkhorn_2000]
headline: [rings_2000, against_mmd, rings_1000000, full_rank]
cases:
  # On a GPU, either back end of GeomLoss may be the faster.
  against_mmd: {rivals: [geomloss_mmd, keops_mmd]}
  energy_10000: {rivals: [geomloss_energy, keops_energy]}
  sinkhorn_2000: {rivals: [geomloss_sinkhorn, keops_sinkhorn]}
  rings_100000: {reference: kkl_on_cpu}
  rings_1000000: {reference: kkl_on_cpu}
