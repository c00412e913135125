# The paper's numbers, as data for the ledger. In reproduce/experiments/paper/,
# published_numbers.py explains the keys and rules.py the rules.
# The numbers come from the notebooks and saved results that the authors published in May 2024,
# before the final paper, which may differ.

# The settings behind each experiment's claims, in the shape of its config. A claim is judged only on
# results that have these and no others, for the problem and for the claim's own method.
settings:
  concentration_2d:
    p:
      class: Normal
      mean: [2, 2]
      covariance: [[0.3611111111111111, -0.5416666666666666], [-0.5416666666666666, 4.0625]]
    q: {class: Normal, mean: [0, 0], covariance: [[1.04, -0.4], [-0.4, 0.5]]}
    bandwidth: 2.0
    seeds: 20

  concentration_10d:
    p: {class: random_normal, dimension: 10, mean: 0.4, seed: 0, role: p}
    q: {class: random_normal, dimension: 10, mean: 0.0, seed: 0, role: q}
    bandwidth: 10.0
    seeds: 50

  concentration_by_dimension:
    p: {class: random_normal, dimension: 2, mean: 0.0, seed: 0, role: p}
    q: {class: random_normal, dimension: 2, mean: 1.0, seed: 0, role: q}
    dimensions: [20, 10, 5, 4, 3, 2]
    bandwidth: shrinking
    seeds: 20

  concentration_exponential:
    p: {class: Normal, mean: [2], covariance: 1.0}
    q: {class: Exponential, rate: 1.0}
    bandwidth: 1.4142135623730951
    seeds: 100

  rings_as_published:
    problems:
      three_rings: &rings
        class: EvenRings
        source: {class: AuthorsDraw, mean: [0, -0.3], covariance: 1.0e-4}
        centres: [[0, 0], [0, -0.75], [0, -1.5]]
        radius: 0.3
        score_blur: 0.02
        n: 240
    methods:
      kkl: &kkl_on_rings
        class: Descent
        divergence: {class: KKL, alpha: 0.01, kernel: {class: Gaussian, bandwidth: 0.4}}
        optimiser: {class: PublishedLBFGSB}
      kkl_fixed_step:
        class: Descent
        divergence: {class: KKL, alpha: 0.001, kernel: {class: Gaussian, bandwidth: 0.3}}
        optimiser: {class: FixedStep, step_size: 0.01}
      kale:
        class: Descent
        divergence: {class: KALE, regularisation: 0.001, kernel: {class: Gaussian, bandwidth: 0.2236}}
        optimiser: {class: FixedStep, step_size: 1.0e-4}
      mmd:
        class: Descent
        divergence: {class: MMD, kernel: {class: Gaussian, bandwidth: 0.2236}}
        optimiser: {class: FixedStep, step_size: 5.0e-4}
    grids: {kkl: {alpha: [0.001, 0.01, 0.1]}}
    budgets:
      kkl: {steps: 100}
      kkl_fixed_step: {steps: 300}
      kale: {steps: 50000}
      mmd: {steps: 50000}
    seeds: 1

  heart_to_spiral:
    problems:
      heart_to_spiral:
        class: Transport
        source: {class: Heart}
        target: {class: Pinwheel, arms: 4, twist: 0.25, fill: 0.5}
        n: 500
    methods:
      kkl:
        class: Descent
        divergence: {class: KKL, alpha: 0.001, kernel: {class: Gaussian, bandwidth: 0.15}}
        optimiser: {class: FixedStep, step_size: 0.005}
      kale:
        class: Descent
        divergence: {class: KALE, regularisation: 0.001, kernel: {class: Gaussian, bandwidth: 0.0707}}
        optimiser: {class: FixedStep, step_size: 0.001}
      mmd:
        class: Descent
        divergence: {class: MMD, kernel: {class: Gaussian, bandwidth: 0.0707}}
        optimiser: {class: FixedStep, step_size: 0.5}
    n: 500
    budget: {steps: 100}
    seeds: 12

  rings_seeds:
    problems:
      three_rings:
        <<: *rings
        source: {class: Normal, mean: [0, -0.3], covariance: 1.0e-4}
    methods: {kkl: *kkl_on_rings}
    budget: {steps: 100}
    seeds: 20

  gaussian_descent: &descent
    problems:
      gaussian: {class: RandomGaussians, dimension: 10, components: 1, n: 50, runs_per_draw: 4}
    methods:
      kkl: {class: PublishedDescent, alpha: 0.01}
    dimension: [2, 3, 5, 10, 20]
    budget: {steps: 100, evaluations: 101}
    seeds: 48

  mixture_descent:
    <<: *descent
    problems: &mixture
      mixture: {class: RandomGaussians, dimension: 10, components: 2, n: 50, runs_per_draw: 4}

  mixture_alphas:
    problems: *mixture
    methods:
      kkl:
        class: Descent
        divergence: {class: KKL, alpha: 0.01, kernel: {class: Gaussian, bandwidth: 10.0}}
        optimiser: {class: FixedStep, step_size: 5.0}
    dimension: 10
    alpha: [1.0e-4, 1.0e-3, 0.01, 0.1, 0.5]
    budget: {steps: 300, evaluations: 301}
    seeds: 48

# A claim takes what it lacks from its group, and its `sd` is a claim too, with the changes under `sds`.
# `order` adds the ratio of each of a group's numbers to the next smaller one.
groups:
- experiment: concentration_2d
  quantity: "{statistic} of KKL at n = {n}, α = {alpha:g}"
  source: the authors' saved results (May 2024)
  rule: monte carlo
  column: value
  where: {n: 1000}
  runs: 20
  rounding: 0.0005
  claims:
    - {where: {alpha: 1.0e-6}, published: 5.226, sd: 0.231}
    - {where: {alpha: 1.0e-5}, published: 4.788, sd: 0.202}
    - {where: {alpha: 1.0e-4}, published: 4.377, sd: 0.097}
    - {where: {alpha: 1.0e-3}, published: 3.709, sd: 0.066}
    - {where: {alpha: 0.01}, published: 2.778, sd: 0.049}
    - {where: {alpha: 0.1}, published: 1.529, sd: 0.021}
    - {where: {alpha: 0.5}, published: 0.452, sd: 0.008}

- experiment: concentration_exponential
  quantity: "{statistic} of KKL at n = {n}, α = {alpha:g}"
  source: the authors' saved results (May 2024)
  rule: monte carlo
  column: value
  where: {n: 200}
  runs: 100
  rounding: 0.00005
  claims:
    - {where: {alpha: 1.0e-4}, published: 0.5050, sd: 0.0873}
    - {where: {alpha: 1.0e-3}, published: 0.5075, sd: 0.0838}
    - {where: {alpha: 0.01}, published: 0.4937, sd: 0.0932}
    - {where: {alpha: 0.1}, published: 0.3871, sd: 0.0761}

- experiment: concentration_10d
  quantity: "{statistic} of KKL at n = {n}, α = {alpha:g}"
  source: the authors' saved results (May 2024) for figure 1
  rule: lost laws
  column: redrawn
  where: {n: 1000}
  runs: 20
  why: &another_draw >-
    The authors drew their laws without a seed, and one draw in twenty falls outside our range by
    chance. We know of no other cause.
  sds:
    rule: none
    column: value
    why: >-
      The scatter of the runs depends on the laws, which the authors drew without a seed. We repeat
      runs on only one draw of our own.
  claims:
    - {where: {alpha: 1.0e-6}, published: 2.104, sd: 0.056}
    - {where: {alpha: 1.0e-5}, published: 1.942, sd: 0.046}
    - {where: {alpha: 1.0e-4}, published: 1.800, sd: 0.045}
    - {where: {alpha: 1.0e-3}, published: 1.612, sd: 0.050}
    - {where: {alpha: 0.01}, published: 1.321, sd: 0.025}
    - {where: {alpha: 0.1}, published: 0.771, sd: 0.012}
    - {where: {alpha: 0.5}, published: 0.234, sd: 0.004}

- experiment: concentration_by_dimension
  quantity: "mean of KKL at n = {n}, d = {dimension}"
  source: the authors' saved results (May 2024)
  rule: lost laws
  column: redrawn
  where: {n: 1000, alpha: 0.01}
  runs: 20
  why: *another_draw
  claims:
    - {where: {dimension: 2}, published: 3.027}
    - {where: {dimension: 3}, published: 2.994}
    - {where: {dimension: 4}, published: 3.232}
    - {where: {dimension: 5}, published: 3.669}
    - {where: {dimension: 10}, published: 3.711}
    - {where: {dimension: 20}, published: 3.654}

- experiment: rings_as_published
  quantity: "final fitted W₂, KKL, α = {alpha:g}"
  source: computed from the authors' saved particles (May 2024) for figure 2
  rule: same run
  column: w2_fitted
  where: {method: kkl, final: true}
  why: >-
    Ours ends lower because the authors' gradient is inexact near the target. Their code adds 1e-9
    to the eigenvalues in two denominators, and at their last iterate its gradient is 94% off. With
    1e-15 there instead, it ends at 0.0181, 0.0189 and 0.0162 for α = 0.001, 0.01 and 0.1. These
    figures come from runs of their code, which this suite does not repeat. Our rows show only where
    an exact gradient ends.
  claims:
    - {where: {alpha: 0.001}, published: 0.0214}
    - {where: {alpha: 0.01}, published: 0.0205}
    - {where: {alpha: 0.1}, published: 0.0211}

- experiment: rings_as_published
  source: computed from the authors' saved particles (May 2024) for figure 2
  rule: same run
  column: w2_fitted
  claims:
    - quantity: initial fitted W₂
      where: {method: kkl_fixed_step, step: 0}
      published: 0.81
    - quantity: final fitted W₂, KKL with a fixed step
      where: {method: kkl_fixed_step, step: 300}
      published: 0.05
      rule: same run, roughly
    - quantity: final fitted W₂, KALE
      where: {method: kale, step: 50000}
      published: 0.0282
      why: >-
        Ours ends lower because we solve KALE's inner problem at every step. The authors' solver
        starts from the last step's weights and keeps them if they pass a tolerance of 1e-6, so the
        weights lag behind the particles. A replica of their code ends at 0.02815 with that rule,
        and at 0.02331 with a tight one. This suite does not run the replica. Our rows show only
        the second case.
    - quantity: final fitted W₂, MMD
      where: {method: mmd, step: 50000}
      published: 0.1516

- experiment: rings_as_published
  quantity: "iteration at which L-BFGS-B stops, α = {alpha:g}"
  source: the authors' saved results (May 2024) for figure 2
  rule: none
  column: step
  where: {method: kkl, final: true}
  why: >-
    The authors turn SciPy's tolerances off, as we do, and allow 100 iterations. In reruns of their
    code, which this suite does not repeat, every earlier stop was a failed line search, at an
    iteration that depends on rounding.
  claims:
    - {where: {alpha: 0.001}, published: 53}
    - {where: {alpha: 0.01}, published: 64}
    - {where: {alpha: 0.1}, published: 100}

- experiment: rings_seeds
  source: computed from the authors' saved particles (May 2024) for figure 2
  rule: none
  column: w2_fitted
  runs: 20
  claims:
    - quantity: final fitted W₂ of their one source, beside our median over sources
      where: {method: kkl, final: true}
      statistic: median
      published: 0.0205
      why: >-
        The authors ran one source, so they give no median and no rate of failure. On 12 sources,
        in runs that this suite does not repeat, their code has a median of 0.0213 and stalls on 3.
        With an exact gradient it has a median of 0.0168 and stalls on 1.

- experiment: heart_to_spiral
  quantity: "final fitted W₂, {method}"
  source: computed from the authors' saved particles (May 2024) for the shape transfer
  rule: none
  column: w2_fitted
  where: {step: 100}
  runs: 12
  why: >-
    Their shapes are images and ours are formulas, so only the order of the methods is judged. On
    the authors' own points, in runs that this suite does not repeat, our code ends at 0.108 for
    MMD, 0.141 for KKL and 0.265 for KALE.
  order:
    quantity: "final fitted W₂, {method} ÷ {over[method]}"
  claims:
    - {where: {method: mmd}, published: 0.112}
    - {where: {method: kkl}, published: 0.140}
    - {where: {method: kale}, published: 0.263}

- experiment: heart_to_spiral
  source: computed from the authors' saved particles (May 2024) for the shape transfer
  rule: none
  column: w2_fitted
  runs: 12
  claims:
    - quantity: initial fitted W₂
      where: {method: kkl, step: 0}
      published: 0.325
      why: We chose our spiral to match this number, so the agreement is no evidence.

- &descent_finals
  experiment: gaussian_descent
  quantity: "mean final KKL, d = {dimension}"
  source: read from the vector paths of the authors' plots (May 2024)
  rule: lost laws
  column: objective
  where: {method: kkl, step: 100}
  runs: 48
  runs_per_draw: 4
  why: *another_draw
  order:
    quantity: "mean final KKL, d = {dimension} ÷ d = {over[dimension]}"
  claims:
    - {where: {dimension: 2}, published: 2.4e-5}
    - {where: {dimension: 3}, published: 4.5e-5}
    - {where: {dimension: 5}, published: 7.0e-4}
    - {where: {dimension: 10}, published: 6.1e-3}
    - {where: {dimension: 20}, published: 0.0287}

- <<: *descent_finals
  experiment: mixture_descent
  why: >-
    The authors drew their laws without a seed, and one draw in twenty falls outside our range by
    chance. Their code for this plot also builds the target's Gram matrix with the previous run's
    bandwidth, which we do not copy.
  claims:
    - {where: {dimension: 2}, published: 6.6e-5}
    - {where: {dimension: 3}, published: 1.1e-4}
    - {where: {dimension: 5}, published: 1.2e-3}
    - {where: {dimension: 10}, published: 8.4e-3}
    - {where: {dimension: 20}, published: 0.0326}

- experiment: mixture_alphas
  quantity: "mean final fitted W₁, α = {alpha:g}"
  source: read from the vector paths of the authors' figure 9 (May 2024), which is labelled W₂ and shows W₁
  rule: lost laws
  column: w1_fitted
  where: {method: kkl, step: 300}
  runs: 48
  runs_per_draw: 4
  why: *another_draw
  order:
    quantity: "mean final fitted W₁, α = {alpha:g} ÷ α = {over[alpha]:g}"
    why: >-
      The order of near values depends on the laws, which the authors drew once without a seed. In
      runs of their code or a replica, which this suite does not repeat, α = 0.1 beat 0.01 on three
      draws of four.
  claims:
    - {where: {alpha: 1.0e-4}, published: 0.935}
    - {where: {alpha: 1.0e-3}, published: 0.801}
    - {where: {alpha: 0.01}, published: 0.409}
    - {where: {alpha: 0.1}, published: 0.295}
    - {where: {alpha: 0.5}, published: 1.464}

- experiment: mixture_alphas
  source: read off the authors' figure 9 (May 2024)
  rule: none
  column: w1_fitted
  runs: 48
  why: The value is read by eye as "about 10", which is coarser than the spread of our draws.
  claims:
    - {quantity: mean initial fitted W₁, where: {method: kkl, alpha: 0.01, step: 0}, published: 10}

- experiment: rings_as_published
  source: the authors' notebooks (May 2024)
  rule: none
  column: seconds
  why: Their time is from their machine and ours from ours. A time says nothing about reproduction.
  claims:
    - quantity: seconds, KKL with a fixed step
      where: {method: kkl_fixed_step, step: 300}
      published: 330
    - {quantity: "seconds, KALE", where: {method: kale, step: 50000}, published: 622}
    - {quantity: "seconds, MMD", where: {method: mmd, step: 50000}, published: 590}
    - experiment: heart_to_spiral
      quantity: seconds, KKL
      where: {method: kkl, step: 100}
      published: 1051
