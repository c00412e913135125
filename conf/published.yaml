# The paper's numbers, as data for the ledger. reproduce/experiments/paper/ledger.py explains the keys and judges them.
# They come from the notebooks and saved results that the authors published in May 2024, before the
# final paper, which may differ.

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
    n: 500
    budget: {steps: 100}
    seeds: 1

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
      gaussian: {class: RandomGaussians, dimension: 10, components: 1, n: 50}
    methods:
      kkl: {class: PublishedDescent, alpha: 0.01}
    dimension: [2, 3, 5, 10, 20]
    budget: {steps: 100, evaluations: 101}
    seeds: 20

  mixture_descent:
    <<: *descent
    problems: &mixture
      mixture: {class: RandomGaussians, dimension: 10, components: 2, n: 50}
    seeds: 10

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
    seeds: 10

# A claim takes what it lacks from its group.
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

- experiment: concentration_10d
  quantity: "{statistic} of KKL at n = {n}, α = {alpha:g}"
  source: the authors' saved results (May 2024) for figure 1, whose covariances were not seeded
  rule: lost draw
  column: value
  where: {n: 1000}
  runs: 20
  claims:
    - {where: {alpha: 1.0e-6}, published: 2.104, sd: 0.056}
    - {where: {alpha: 1.0e-5}, published: 1.942, sd: 0.046}
    - {where: {alpha: 1.0e-4}, published: 1.800, sd: 0.045}
    - {where: {alpha: 1.0e-3}, published: 1.612, sd: 0.050}
    - {where: {alpha: 0.01}, published: 1.321, sd: 0.025}
    - {where: {alpha: 0.1}, published: 0.771, sd: 0.012}
    - {where: {alpha: 0.5}, published: 0.234, sd: 0.004}

- experiment: rings_as_published
  source: computed from the authors' saved particles (May 2024) for figure 2
  rule: same run
  column: w2_fitted
  claims:
    - quantity: initial fitted W₂
      where: {method: kkl_fixed_step, step: 0}
      published: 0.81
    - quantity: "final fitted W₂, KKL, α = {alpha:g}"
      where: {method: kkl, alpha: 0.001, final: true}
      published: 0.0214
      why: &stopped_early >-
        Ours ends lower, and passes their value on the way: before iteration 30 for α = 0.001, and
        near iteration 64 for α = 0.1. Their α = 0.01 run stopped at iteration 64, where ours agrees
        with it, and ours goes on to 100. That their other two runs also stopped early, and why any
        did, is unconfirmed. Moving the source by 1e-12 changes our final values by 0.0003 at most,
        so rounding is not the cause.
    - quantity: "final fitted W₂, KKL, α = {alpha:g}"
      where: {method: kkl, alpha: 0.01, final: true}
      published: 0.0205
    - quantity: "final fitted W₂, KKL, α = {alpha:g}"
      where: {method: kkl, alpha: 0.1, final: true}
      published: 0.0211
      why: *stopped_early
    - quantity: "fitted W₂ at their last iteration, 64, KKL, α = {alpha:g}"
      where: {method: kkl, alpha: 0.01, step: 64}
      published: 0.0205
    - quantity: final fitted W₂, KKL with a fixed step
      where: {method: kkl_fixed_step, step: 300}
      published: 0.05
      rule: same run, roughly
    - quantity: final fitted W₂, KALE
      where: {method: kale, step: 50000}
      published: 0.0282
      why: >-
        The cause is unconfirmed. Ours passes their value between steps 30,000 and 40,000 and is
        still falling. MMD, run in the same way, agrees with theirs, so the suspect is KALE's inner
        problem, which we solve to a checked duality gap and whose accuracy in their run is unknown.
    - quantity: final fitted W₂, MMD
      where: {method: mmd, step: 50000}
      published: 0.1516
    - quantity: "iteration at which L-BFGS-B stops, α = {alpha:g}"
      column: step
      where: {method: kkl, alpha: 0.01, final: true}
      published: 64
      why: *stopped_early

- experiment: rings_as_published
  source: the authors' notebooks (May 2024), on their machine
  rule: at most
  column: seconds
  claims:
    - quantity: seconds, KKL with a fixed step
      where: {method: kkl_fixed_step, step: 300}
      published: 330
    - {quantity: "seconds, KALE", where: {method: kale, step: 50000}, published: 622}
    - {quantity: "seconds, MMD", where: {method: mmd, step: 50000}, published: 590}
    - experiment: heart_to_spiral
      quantity: seconds, KKL
      where: {method: kkl, n: 500, step: 100}
      published: 1051

- experiment: rings_seeds
  source: the authors' one seed (May 2024) for figure 2, which ends at 0.0205
  rule: same run
  column: w2_fitted
  runs: 20
  claims:
    - quantity: share of seeds that end at a fitted W₂ ≤ 0.025
      where: {method: kkl, final: true}
      statistic: share
      threshold: 0.025
      published: 1
      why: >-
        They ran one seed. Of our four that miss, one ends at 0.028 and three stall above 0.1, with
        an objective of 0.015 or 0.030. That is the cost, (log(1/α) − 1)/n each, of one or two
        particles beyond the kernel's reach. Our L-BFGS limits how far a particle moves in a step,
        and with it all 20 seeds are under 0.019 after 100 iterations.
    - quantity: median final fitted W₂ over seeds
      where: {method: kkl, final: true}
      statistic: median
      published: 0.0205
      why: >-
        Our typical seed does better than their one. Their source is also among the slower for us
        (0.0188 after 100 iterations), and their run stopped at iteration 64.

- experiment: gaussian_descent
  quantity: "median final KKL, d = {dimension}"
  source: the authors' notebooks (May 2024), read off the plot
  column: objective
  statistic: median
  where: {method: kkl, step: 100}
  runs: 20
  claims:
    - {where: {dimension: 2}, published: 0.01, rule: at most}
    - {where: {dimension: 3}, published: 0.01, rule: at most}
    - {where: {dimension: 5}, published: 0.01, rule: at most}
    - {where: {dimension: 10}, published: 0.01, rule: at most}
    - {where: {dimension: 20}, published: 0.03, rule: lost draw}

- experiment: mixture_descent
  quantity: "median final KKL, d = {dimension}"
  source: the authors' notebooks (May 2024), read off the plot
  column: objective
  statistic: median
  where: {method: kkl, step: 100}
  runs: 10
  claims:
    - {where: {dimension: 2}, published: 0.01, rule: at most}
    - {where: {dimension: 3}, published: 0.01, rule: at most}
    - {where: {dimension: 5}, published: 0.01, rule: at most}
    - {where: {dimension: 10}, published: 0.01, rule: at most}
    - {where: {dimension: 20}, published: 0.03, rule: lost draw}

- experiment: mixture_alphas
  quantity: "mean final fitted W₁, α = {alpha:g}"
  source: the authors' notebooks (May 2024) for figure 9, read off the plot, which is labelled W2
  rule: lost draw
  column: w1_fitted
  where: {method: kkl, step: 300}
  runs: 10
  claims:
    - {quantity: mean initial fitted W₁, where: {alpha: 0.01, step: 0}, published: 10}
    - {where: {alpha: 1.0e-4}, published: 0.93}
    - {where: {alpha: 1.0e-3}, published: 0.80}
    - {where: {alpha: 0.01}, published: 0.40}
    - {where: {alpha: 0.1}, published: 0.29}
    - {where: {alpha: 0.5}, published: 1.45}
    - quantity: the α that ends lowest
      statistic: best alpha
      published: 0.1
      why: >-
        Ten runs cannot tell α = 0.01 from 0.1: our two means differ by less than the standard error
        of either, and the authors drew other laws.
