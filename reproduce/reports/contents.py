"""The report's table of contents: each experiment's plain title, under the question it answers."""

PAPER = "Does the paper reproduce?"
CHOICE = "Which divergence should I use?"
BOUNDS = "Do the bounds hold?"
SPEED = "How fast is it?"
OWN = "Your own experiments"
LEDGER = "published"  # The name of the ledger's page, which is no experiment's.

# By question and in the reader's order: an experiment's title, and what it shows.
CONTENTS = {
    PAPER: {
        LEDGER: (
            "The published numbers beside ours",
            "The ledger: each number that the authors published, ours, and why any differ.",
        ),
        "identities": (
            "The formulas",
            "The closed form, its gradient and its monotonicity in α, against the definition.",
        ),
        "rings_as_published": (
            "Three rings, as published",
            "The paper's figure 2: one run of KKL, KALE and MMD, each with its own optimiser.",
        ),
        "rings_seeds": (
            "Three rings, over many seeds",
            "How often the paper's one run of KKL comes out the same way.",
        ),
        "three_rings": (
            "Three rings, like for like",
            "KKL, MMD and SVGD from the same points, with one budget and tuned settings.",
        ),
        "heart_to_spiral": (
            "From a heart to a spiral",
            "The paper's shape transfer, with its steps for KKL, KALE and MMD.",
        ),
        "mixture_alphas": (
            "The effect of α",
            "The paper's figure 9: descent to a mixture in ten dimensions, for five α.",
        ),
        "gaussian_descent": (
            "The effect of dimension, on a Gaussian",
            "How far the descent gets in 2 to 20 dimensions.",
        ),
        "mixture_descent": (
            "The effect of dimension, on a mixture",
            "How far the descent to two Gaussians gets in 2 to 20 dimensions.",
        ),
        "concentration_10d": (
            "Concentration in ten dimensions",
            "The paper's figure 1: the value on samples against their size, for seven α.",
        ),
        "concentration_2d": (
            "Concentration in the plane",
            "The value on samples of two Gaussians, beside the exact value.",
        ),
        "concentration_exponential": (
            "Concentration on the line",
            "The value on a normal and an exponential sample, beside the exact value.",
        ),
        "concentration_by_dimension": (
            "Concentration by dimension",
            "The value on samples in 2 to 20 dimensions, with a bandwidth that shrinks with n.",
        ),
    },
    CHOICE: {
        "leaderboard": (
            "The leaderboard of flows",
            "Every method on every problem, with equal tuning and equal budgets.",
        ),
        "power": (
            "Telling two samples apart",
            "Which differences a test detects with KKL, with MMD and with other divergences.",
        ),
        "generator": (
            "Training a generator",
            "How much of the data's variance a generator keeps under each minibatch loss.",
        ),
        "mixture": (
            "Four Gaussians, like for like",
            "KKL, MMD and SVGD flow to a mixture in the plane, with one budget.",
        ),
        "annealing": (
            "Flows without tuning",
            "The default flows on the three rings. Their schedule was chosen for KKL.",
        ),
        "sensitivity": (
            "Choosing α and the bandwidth",
            "Where KKL's flow ends for each setting, beside the annealed flow and MMD.",
        ),
        "separation": (
            "Distant modes",
            "Where each flow breaks as the modes move apart and the dimension grows.",
        ),
        "flow_scaling": (
            "More particles",
            "How the final distance falls with the number of particles, for several α.",
        ),
        "density_target": (
            "Sampling from a density",
            "KKL on weighted points against SVGD, on a mixture and on a posterior.",
        ),
        "kernel_limit": (
            "KKL between KL and MMD",
            "Exact values as the bandwidth shrinks, and as two laws move apart.",
        ),
        "tuning": (
            "How the flows were tuned",
            "The search that gave each method its settings on the leaderboard.",
        ),
        "baseline_tuning": (
            "How the like-for-like flows were tuned",
            "The part of that search which the three rings and the four Gaussians use.",
        ),
        "density_tuning": (
            "How the samplers were tuned",
            "The settings that were tried for sampling from a density.",
        ),
    },
    BOUNDS: {
        "alpha_bound": (
            "The bound in α",
            "The exact error of regularising, beside the paper's bound and a sharper one.",
        ),
        "sample_bound": (
            "The bound in n",
            "The error of sampling, beside the paper's bound and the law that it follows.",
        ),
        "coverage": (
            "Confidence intervals",
            "How often our interval holds the exact value, and where it refuses to answer.",
        ),
    },
    SPEED: {
        "speed": (
            "Time, memory and error",
            "Our code beside the paper's formula in torch, FINUFFT and GeomLoss.",
        ),
        "speed_gpu": ("Time on a GPU", "The benchmark's cases for a GPU."),
        "three_rings_large": ("A million particles", "KKL's flow to the three rings at that size."),
    },
    OWN: {},
}
