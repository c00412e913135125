# @package _global_
# The problems, methods and budget that the leaderboard and its tuning share.
#
# The slowest come first, so that the workers end together.
defaults:
  - /problem@problems.three_rings: three_rings
  - /problem@problems.blurred_rings: blurred_rings
  - /problem@problems.heart_to_spiral: heart_to_spiral
  - /problem@problems.mixture_10d: mixture_10d
  - /problem@problems.grid_mixture: grid_mixture
  - /problem@problems.far_mixture: far_mixture
  - /problem@problems.unequal_mixture: unequal_mixture
  - /problem@problems.mixture: mixture
  - /problem@problems.few_particles: few_particles
  - /method@methods.kkl_annealed: kkl_annealed
  - /method@methods.kkl: kkl
  - /method@methods.mmd: mmd
  - /method@methods.mmd_annealed: mmd_annealed
  - /method@methods.mmd_noise: mmd_noise
  - /method@methods.svgd: svgd
  - /method@methods.ksd: ksd
  - /method@methods.kale: kale
  - /method@methods.kale_annealed: kale_annealed
  - /method@methods.drmmd: drmmd
  - /method@methods.drmmd_annealed: drmmd_annealed
  - /method@methods.energy: energy
  - /method@methods.sinkhorn: sinkhorn
  - _self_

# The rings are the paper's, with 240 even points. Every other target is stratified.
problems:
  three_rings: {n: '${scaled:30,240}'}
  blurred_rings: {n: '${scaled:18,66}'}
  heart_to_spiral: {n: '${scaled:16,64}', stratified: true}
  mixture_10d: {n: '${scaled:33,66}'}
  grid_mixture: {n: '${scaled:16,64}'}
  far_mixture: {n: '${scaled:16,64}'}
  unequal_mixture: {n: '${scaled:20,80}'}
  mixture: {n: '${scaled:16,64}'}
  few_particles: {n: '${scaled:8,16}', m: '${scaled:64,256}'}
budget: {steps: null, evaluations: '${scaled:40,500}'}
