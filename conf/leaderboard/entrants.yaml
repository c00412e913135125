# @package _global_
# The problems, methods and budget that the leaderboard and its tuning share.
defaults:
  - /problem@problems.three_rings: three_rings
  - /problem@problems.blurred_rings: blurred_rings
  - /problem@problems.heart_to_spiral: heart_to_spiral
  - /problem@problems.unequal_mixture: unequal_mixture
  - /problem@problems.mixture_10d: mixture_10d
  - /problem@problems.few_particles: few_particles
  - /method@methods.kkl_annealed: kkl_annealed
  - /method@methods.kkl: kkl
  - /method@methods.mmd: mmd
  - /method@methods.mmd_annealed: mmd_annealed
  - /method@methods.mmd_noise: mmd_noise
  - /method@methods.svgd: svgd
  - /method@methods.kale: kale
  - /method@methods.kale_annealed: kale_annealed
  - /method@methods.drmmd: drmmd
  - /method@methods.drmmd_annealed: drmmd_annealed
  - /method@methods.energy: energy
  - /method@methods.sinkhorn: sinkhorn
  - _self_

# The rings have the paper's size. The other sizes are ours, and keep the whole to about an hour.
problems:
  three_rings: {n: '${scaled:30,240}'}
  blurred_rings: {n: '${scaled:30,60}'}
  heart_to_spiral: {n: '${scaled:30,60}'}
  unequal_mixture: {n: '${scaled:30,60}'}
  mixture_10d: {n: '${scaled:30,60}'}
  few_particles: {n: '${scaled:10,16}', m: '${scaled:60,160}'}
budget: {steps: null, evaluations: '${scaled:100,500}'}
