# Time, peak memory and error beside the textbook formula, FINUFFT and GeomLoss. Run it on an idle machine.
_target_: kkl.reproduce.Speed
seconds: ${scaled:0.3,0.7}
threads: [1, 2]
run: ${scaled:[rings_240,rings_1000,rings_100000,tiny],null}
gpu_only: [rings_10000000]
headline: [rings_240, rings_1000, rings_2000, against_mmd, rings_1000000, bound_64, full_rank, sinkhorn_2000]

cases:
  rings_240: &rings
    title: Rings, n = 240
    group: KKL on the paper's rings
    source: {_target_: kkl.laws.Normal, mean: [0, -0.3], covariance: 0.01}
    target: {_target_: kkl.laws.Rings, centres: [[0, 0], [0, -0.75], [0, -1.5]], radius: 0.3}
    kernel: {_target_: kkl.Gaussian, bandwidth: 0.3}
    n: 240
    series: rings
  rings_1000: {<<: *rings, title: "Rings, n = 1,000", n: 1000}
  rings_2000: {<<: *rings, title: "Rings, n = 2,000", n: 2000}

  # The textbook cannot run at these sizes, so KKL meets the fastest codes of a simpler quantity.
  against_mmd: &large
    {<<: *rings, title: "Rings, n = 10⁴", group: Large KKL against an MMD, n: 10000, rivals: [keops_mmd]}
  rings_100000: &huge {<<: *large, title: "Rings, n = 10⁵", n: 100000, rivals: [finufft_mmd], reference: landmarks}
  rings_1000000: {<<: *huge, title: "Rings, n = 10⁶", n: 1000000}
  rings_10000000: {<<: *huge, title: "Rings, n = 10⁷", n: 10000000, reference: kkl_on_cpu}
  wide_source:
    <<: *huge
    title: Rings, n = 10⁵, wide source
    source: {_target_: kkl.laws.Normal, mean: [0, -0.3], covariance: 0.09}
    series: null

  full_rank: &full
    title: Normal, d = 10, n = 1,000
    group: KKL at high rank
    source: &normal_10d {_target_: kkl.reproduce.standard_normal, dimension: 10}
    target: *normal_10d
    kernel: {_target_: kkl.Gaussian, bandwidth: 2.0}
    n: 1000
    reference: textbook
  bound_64: &bound
    <<: *full
    title: Reused target of 2,000, d = 64, n = 64
    source: &normal_64d {_target_: kkl.reproduce.standard_normal, dimension: 64}
    target: *normal_64d
    kernel: {_target_: kkl.Gaussian, bandwidth: 11.0}
    n: 64
    m: 2000
    ours: kkl_step
  bound_256: {<<: *bound, title: "Reused target of 2,000, d = 64, n = 256", n: 256}
  modes:
    <<: *full
    title: 16 separate modes, n = 1,000
    source: {_target_: kkl.reproduce.grid_of_modes, side: 4, spacing: 20, covariance: 0.5}
    target: {_target_: kkl.reproduce.grid_of_modes, side: 4, spacing: 20, covariance: 1}
    kernel: &unit {_target_: kkl.Gaussian, bandwidth: 1.0}
  embeddings:
    <<: *full
    title: Normal, d = 384, n = 500
    source: &normal_384d {_target_: kkl.reproduce.standard_normal, dimension: 384}
    target: *normal_384d
    kernel: {_target_: kkl.Gaussian, bandwidth: 28.0}
    n: 500

  batch_16: &batch
    title: 64 pairs of 16 points
    group: KKL in batches
    source: &shifted_2d {_target_: kkl.reproduce.standard_normal, dimension: 2, shift: 0.5}
    target: &normal_2d {_target_: kkl.reproduce.standard_normal, dimension: 2}
    kernel: *unit
    n: 16
    batch: 64
  batch_64: {<<: *batch, title: 64 pairs of 64 points, n: 64}

  tiny: &corner {<<: *rings, title: "Rings, n = 21", group: KKL at unusual settings, n: 21, series: null}
  small_alpha: {<<: *corner, title: "Rings, n = 500, α = 10⁻⁶", n: 500, alphas: [1.0e-6]}
  full_rank_small_alpha:
    {<<: *full, title: "Normal, d = 10, n = 250, α = 10⁻⁶", group: KKL at unusual settings, n: 250, alphas: [1.0e-6], reference: extended_precision}
  narrow_kernel:
    {<<: *corner, title: "Rings, n = 240, σ = 0.1", n: 240, kernel: {_target_: kkl.Gaussian, bandwidth: 0.1}}
  multiquadric:
    {<<: *corner, title: "Rings, n = 500, multiquadric", n: 500, kernel: {_target_: kkl.InverseMultiquadric, bandwidth: 0.3}}
  laplace:
    {<<: *corner, title: "Rings, n = 500, Laplace", n: 500, kernel: {_target_: kkl.Laplace, bandwidth: 0.3}}
  seven_alphas:
    <<: *corner
    title: Rings, n = 500, seven α, values only
    n: 500
    alphas: [1.0e-6, 1.0e-5, 1.0e-4, 1.0e-3, 0.01, 0.1, 0.5]
    ours: kkl_path
    rivals: [textbook_path]

  weights: &other
    {<<: *batch, title: "Normal, weighted, n = 500", group: KKL on other clouds, n: 500, batch: null, weighted: true}
  wide_clouds: &plain
    {<<: *other, title: "Normal, σ = 0.2, n = 500", weighted: false, kernel: {_target_: kkl.Gaussian, bandwidth: 0.2}}
  heavy_tails:
    <<: *plain
    title: Student's t₂, n = 500
    source: &student {_target_: kkl.reproduce.StudentT, degrees: 2}
    target: *student
    kernel: *unit
  normal_3d: &space
    <<: *plain
    title: Normal, d = 3, n = 500
    source: {<<: *shifted_2d, dimension: 3}
    target: {<<: *normal_2d, dimension: 3}
    kernel: {_target_: kkl.Gaussian, bandwidth: 2.0}
  normal_5d:
    {<<: *space, title: "Normal, d = 5, n = 500", source: {<<: *shifted_2d, dimension: 5}, target: {<<: *normal_2d, dimension: 5}}

  mmd_2d: &mmd
    {<<: *plain, title: "MMD, d = 2, n = 10⁵", group: Our other divergences, kernel: *unit, n: 100000, ours: mmd, rivals: [finufft_mmd]}
  mmd_1d:
    {<<: *mmd, title: "MMD, d = 1, n = 10⁵", source: {<<: *shifted_2d, dimension: 1}, target: {<<: *normal_2d, dimension: 1}}
  mmd_3d:
    {<<: *mmd, title: "MMD, d = 3, n = 10⁵", source: {<<: *shifted_2d, dimension: 3}, target: {<<: *normal_2d, dimension: 3}}
  energy_1000: &energy
    {<<: *corner, title: "Energy, n = 1,000", group: Our other divergences, n: 1000, ours: energy, rivals: [geomloss_energy, keops_energy]}
  energy_10000: {<<: *energy, title: "Energy, n = 10⁴", n: 10000, rivals: [keops_energy]}
  sinkhorn_240: &sinkhorn
    {<<: *energy, title: "Sinkhorn, n = 240", n: 240, ours: sinkhorn, rivals: [geomloss_sinkhorn, keops_sinkhorn]}
  sinkhorn_2000: {<<: *sinkhorn, title: "Sinkhorn, n = 2,000", n: 2000, rivals: [multiscale_sinkhorn]}
