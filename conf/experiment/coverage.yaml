# How often kkl.confidence_interval answers, and how often it then holds the exact value.
_target_: kkl.reproduce.Coverage
runs: ${scaled:10,400}
level: 0.95
seed: 0
cases:
  equal:
    title: Equal laws
    method: KKL
    p: &standard {_target_: kkl.laws.Normal, mean: [0], covariance: 1}
    q: *standard
    divergence: &kkl {_target_: kkl.KKL, alpha: 0.01, kernel: &unit {_target_: kkl.Gaussian, bandwidth: 1.0}}
    n: 100
  nearly_equal:
    {title: Nearly equal laws, method: KKL, p: &near {<<: *standard, mean: [0.2]}, q: *standard, divergence: *kkl, n: 100}
  shifted:
    {title: A shifted mean, method: KKL, p: &shifted {<<: *standard, mean: [1]}, q: *standard, divergence: *kkl, n: 400}
  modes:
    title: Four modes of wrong weights
    method: KKL
    p:
      _target_: kkl.laws.GaussianMixture
      weights: [6, 2, 1, 1]
      means: &corners [[0, 0], [0, 1.8], [1.8, 0], [1.8, 1.8]]
      covariances: 0.0625
    q: {_target_: kkl.laws.GaussianMixture, weights: [1, 1, 1, 1], means: *corners, covariances: 0.0625}
    divergence: *kkl
    n: 60
  wider:
    title: x twice as wide, α = 10⁻⁶
    method: KKL
    p: {<<: *standard, covariance: 4}
    q: *standard
    divergence: {<<: *kkl, alpha: 1.0e-6}
    n: 60
  apart:
    {title: Barely overlapping laws, method: KKL, p: {<<: *standard, mean: [4]}, q: *standard, divergence: *kkl, n: 60}
  ceiling:
    {title: At the ceiling log(1/α), method: KKL, p: {<<: *standard, mean: [40]}, q: *standard, divergence: *kkl, n: 60}
  rare_in_x:
    title: A mode of 1.5% in x
    method: KKL
    p: &rare {_target_: kkl.laws.GaussianMixture, weights: [98.5, 1.5], means: [[0], [8]], covariances: 1}
    q: *standard
    divergence: {<<: *kkl, alpha: 1.0e-3}
    n: 60
  rare_in_y:
    title: x in a mode of 1.5% of y
    method: KKL
    p: {<<: *standard, mean: [8]}
    q: *rare
    divergence: {<<: *kkl, alpha: 1.0e-3}
    n: 60
  heavy_tails:
    title: Heavy tails
    method: KKL
    p: &heavy {_target_: kkl.reproduce.student_quantiles, freedom: 2, shift: 1}
    q: &light {_target_: kkl.reproduce.student_quantiles, freedom: 5}
    divergence: *kkl
    n: 60
  repeats:
    title: Repeated points
    method: KKL
    p: &fair {_target_: kkl.reference_laws.Finite, points: &faces [[1], [2], [3], [4], [5], [6]], weights: [1, 1, 1, 1, 1, 1]}
    q: &loaded {_target_: kkl.reference_laws.Finite, points: *faces, weights: [1, 2, 4, 8, 16, 32]}
    divergence: *kkl
    n: 60
  few_x: {title: Few points in x, method: KKL, p: *shifted, q: *standard, divergence: *kkl, n: 25, m: 200}
  few_y: {title: Few points in y, method: KKL, p: *shifted, q: *standard, divergence: *kkl, n: 200, m: 25}
  median:
    title: The median bandwidth
    method: KKL
    p: &distant {<<: *standard, mean: [2]}
    q: *standard
    divergence: &median {_target_: kkl.KKL, alpha: 0.01}
    n: 60
  five_dimensions:
    title: Enough points for the dimension
    method: KKL
    p: *distant
    q: *standard
    divergence: {<<: *kkl, kernel: {<<: *unit, bandwidth: 3.0}}
    n: 60
    padding: 4
  borderline:
    title: Barely enough points
    method: KKL
    p: *distant
    q: *standard
    divergence: {<<: *kkl, kernel: {<<: *unit, bandwidth: 5.5}}
    n: 60
    padding: 16
  narrow:
    {title: Too narrow a bandwidth, method: KKL, p: *distant, q: *standard, divergence: *kkl, n: 60, padding: 9}
  many_dimensions:
    {title: Too many dimensions, method: KKL, p: *distant, q: *standard, divergence: *median, n: 60, padding: 99}
  mmd_nearly_equal:
    {title: Nearly equal laws, method: MMD, p: *near, q: *standard, divergence: &mmd {_target_: kkl.baselines.MMD}, n: 200}
  mmd_many_dimensions:
    {title: Many dimensions, method: MMD, p: *distant, q: *standard, divergence: *mmd, n: 60, padding: 99}
  energy:
    {title: A shifted mean, method: Energy, p: *shifted, q: *standard, divergence: &energy {_target_: kkl.baselines.Energy}, n: 100, padding: 4}
  function:
    {title: Heavy tails, method: Energy as a function, p: *heavy, q: *light, divergence: *energy, n: 60, as_function: true}
  trace:
    {title: Repeated points, method: Trace distance, p: *fair, q: *loaded, divergence: {_target_: kkl.baselines.TraceDistance, kernel: *unit}, n: 60}
  sinkhorn_borderline:
    title: Barely enough points
    method: Sinkhorn
    p: *shifted
    q: *standard
    divergence: &sinkhorn {_target_: kkl.baselines.Sinkhorn, epsilon: 2.0}
    n: 60
    padding: 8
  # No interval can hold here: what a sample misses may add any amount to an unbounded divergence.
  sinkhorn_unseen:
    title: A mode of 1% far away
    method: Sinkhorn
    p: {_target_: kkl.reference_laws.Finite, points: [[0], [1], [30]], weights: [49.5, 49.5, 1]}
    q: {_target_: kkl.reference_laws.Finite, points: [[0], [1]], weights: [1, 1]}
    divergence: *sinkhorn
    n: 60
