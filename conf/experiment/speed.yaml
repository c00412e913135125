# Time, peak memory and error beside the textbook formula and GeomLoss. Run it on an idle machine.
_target_: kkl.reproduce.Speed
seconds: ${scaled:0.3,2.0}
run: ${scaled:[rings_240,rings_1000,rings_10000_alone,mmd_1000],null}
gpu_only: [rings_10000000]
headline: [rings_240, rings_1000, rings_2000, full_rank, against_mmd]

cases:
  rings_240: &rings
    title: Rings, 240
    source: {_target_: kkl.laws.Normal, mean: [0, -0.3], covariance: 0.01}
    target: {_target_: kkl.laws.Rings, centres: [[0, 0], [0, -0.75], [0, -1.5]], radius: 0.3}
    kernel: {_target_: kkl.Gaussian, bandwidth: 0.3}
    n: 240
    reference: extended_precision
    goal: 8
    series: rings
  rings_1000: {<<: *rings, title: "Rings, 1,000", n: 1000, goal: 250}
  rings_2000: {<<: *rings, title: "Rings, 2,000", n: 2000, goal: 250}
  rings_10000_alone: &alone {<<: *rings, title: "Rings, 10⁴", n: 10000, rival: null, goal: null}
  rings_100000: &large {<<: *alone, title: "Rings, 10⁵", n: 100000, reference: kkl_shuffled}
  rings_1000000: {<<: *large, title: "Rings, 10⁶", n: 1000000}
  rings_10000000: {<<: *large, title: "Rings, 10⁷", n: 10000000}

  wide_source: &thousand
    <<: *rings
    title: Rings, 1,000, source of sd 0.3
    source: {_target_: kkl.laws.Normal, mean: [0, -0.3], covariance: 0.09}
    n: 1000
    goal: 80
    series: null
  rings_240_one_thread: &serial {<<: *rings, title: "Rings, 240, one thread", threads: 1, series: null}
  rings_1000_one_thread: {<<: *serial, title: "Rings, 1,000, one thread", n: 1000, goal: 250}
  fixed_target:
    <<: *large
    title: Flow step, n = 1,000, m = 10⁶
    n: 1000
    m: 1000000
    ours: kkl_step
    rival: kkl_step_small_target
    reference: kkl
    goal: 0.3333
    series: null
  full_rank: &full
    title: Full rank, d = 10, 1,000
    source: &normal_10d {_target_: kkl.laws.Normal, mean: [0, 0, 0, 0, 0, 0, 0, 0, 0, 0], covariance: 1}
    target: *normal_10d
    kernel: {_target_: kkl.Gaussian, bandwidth: 2.0}
    n: 1000
    reference: textbook
    goal: 2
  seven_alphas:
    title: Seven α, 1,000, values only
    source:
      _target_: kkl.laws.Normal
      mean: [2, 2]
      covariance: [[0.3611111111111111, -0.5416666666666666], [-0.5416666666666666, 4.0625]]
    target: {_target_: kkl.laws.Normal, mean: [0, 0], covariance: [[1.04, -0.4], [-0.4, 0.5]]}
    kernel: {_target_: kkl.Gaussian, bandwidth: 2.0}
    n: 1000
    alphas: [1.0e-6, 1.0e-5, 1.0e-4, 1.0e-3, 0.01, 0.1, 0.5]
    ours: kkl_path
    rival: textbook_path
    reference: extended_precision
    goal: 200

  against_mmd:
    {<<: *alone, title: "KKL against MMD, 10⁴", rival: geomloss_mmd, reference: kkl_shuffled, goal: 40, series: null}
  mmd_1000: &mmd
    {<<: *rings, title: "MMD, 1,000", n: 1000, ours: mmd, rival: geomloss_mmd, reference: geomloss_mmd, goal: 3, series: null}
  mmd_5000: {<<: *mmd, title: "MMD, 5,000", n: 5000, goal: 10}
  energy_1000: &energy
    {<<: *mmd, title: "Energy, 1,000", ours: energy, rival: geomloss_energy, reference: geomloss_energy}
  energy_5000: {<<: *energy, title: "Energy, 5,000", n: 5000, goal: 10}

  # Corners that nothing was tuned on. The goal everywhere is twice the best alternative.
  tiny: &corner {<<: *rings, title: "Rings, 21", n: 21, goal: 2, series: null}
  small_alpha: {<<: *corner, title: "Rings, 1,000, α = 10⁻⁶", n: 1000, alphas: [1.0e-6]}
  few_particles: {<<: *corner, title: "Rings, n = 20, m = 2,000", n: 20, m: 2000}
  narrow_kernel:
    {<<: *corner, title: "Rings, 240, σ = 0.1", n: 240, kernel: {_target_: kkl.Gaussian, bandwidth: 0.1}}
  multiquadric:
    {<<: *corner, title: "Rings, 500, multiquadric", n: 500, kernel: {_target_: kkl.InverseMultiquadric, bandwidth: 0.3}}
  laplace:
    {<<: *corner, title: "Rings, 500, Laplace", n: 500, kernel: {_target_: kkl.Laplace, bandwidth: 0.3}}
  line:
    <<: *corner
    title: d = 1, 1,000
    source: {_target_: kkl.laws.Normal, mean: [1], covariance: 1}
    target: {_target_: kkl.laws.Normal, mean: [0], covariance: 2}
    n: 1000
  outliers:
    <<: *corner
    title: Rings, 1,000, 2% outliers
    source:
      _target_: kkl.laws.GaussianMixture
      weights: [0.98, 0.02]
      means: [[0, -0.3], [0, 0]]
      covariances: [0.01, 1.0e+6]
    n: 1000
  embeddings:
    <<: *full
    title: d = 384, 1,000
    source: &normal_384d {_target_: kkl.reproduce.standard_normal, dimension: 384}
    target: *normal_384d
    kernel: {_target_: kkl.Gaussian, bandwidth: 28.0}
  full_rank_small_alpha:
    {<<: *full, title: "Full rank, 250, α = 10⁻⁶", n: 250, alphas: [1.0e-6], reference: extended_precision}
