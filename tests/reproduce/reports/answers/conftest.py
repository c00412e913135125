"""Made-up rows on which every claim holds, under the configs that the experiments really have."""

import itertools
from functools import cache

import pandas as pd
import pytest

from kkl.reproduce.config.command import Command
from kkl.reproduce.config.experiment import compose_experiment
from kkl.reproduce.engine.plan import RUN_OPTIONS
from kkl.reproduce.store import Results


def grid(**columns):
    return pd.DataFrame(itertools.product(*columns.values()), columns=list(columns))


def cases(**columns):
    return grid(**columns).assign(measured=1e-3, measured_error=1e-6, bound=0.1, verdict="holds")


def bound(name, **columns):
    named = {"bound_name": f"kkl.{name}", "bound_factor": 1.0}
    return cases(pair=["circle"], alpha=[1e-4, 1e-3, 0.1]).assign(ratio=0.01, **named, **columns)


def concentration():
    rows = grid(alpha=[0.01, 0.1], n=[10, 30, 100, 300, 1000], seed=range(6))
    return rows.assign(population=2.0, value=2 + (rows["seed"] - 2) / rows["n"] ** 0.5)


def flows(ends, seeds=6, **labels):
    """Runs that go from 1 to `ends(run)`, in every score."""
    runs = grid(seed=range(seeds), problem=["three_rings"], **labels)
    runs = runs.assign(cell=runs.index.astype(str), status="finished")
    scores = runs.apply(ends, axis=1) * (1 + runs["seed"] / 50)
    rows = pd.concat([runs.assign(step=0, w2=1.0), runs.assign(step=9, w2=scores)])
    others = dict.fromkeys(["w2_fitted", "w1_fitted", "objective"], rows["w2"].to_numpy())
    return rows.assign(seconds=rows["step"], **others).reset_index(drop=True)


def race(seeds=6, **labels):
    ends = {"kkl": 0.02, "kale": 0.04, "mmd": 0.1, "kkl_annealed": 0.01, "mmd_annealed": 0.01}
    return flows(lambda run: ends[run["method"]], seeds, method=ends, **labels)


@cache
def all_rows():
    by_dimension = flows(lambda run: run["dimension"] / 1e3, method=["kkl"], dimension=[2, 5, 20])
    by_alpha = {1e-4: 0.9, 0.1: 0.3, 0.5: 0.8}
    return {
        "identities": cases(check=["closed form", "gradient", "monotone"], seed=range(12)),
        "alpha_bound": bound("alpha_bound", sharp_bound=1.1e-3),
        "sample_bound": bound("sample_bound", informative_n=1e9, n=1e12, runs=30, predicted=2e-3),
        **{f"concentration_{name}": concentration() for name in ("2d", "10d", "exponential")},
        "rings_as_published": race(seeds=1, alpha=[0.001, 0.01, 0.1]),
        "rings_seeds": flows(
            lambda run: 0.1 if run.name == 0 else 0.02, method=["kkl", "kkl_our_lbfgs"]
        ),
        "three_rings": race(),
        "leaderboard": race(seeds=10, tuned=[True]),
        "heart_to_spiral": race(),
        "mixture_alphas": flows(lambda run: by_alpha[run["alpha"]], method=["kkl"], alpha=by_alpha),
        "gaussian_descent": by_dimension,
        "mixture_descent": by_dimension,
    }


@cache
def config(name, scale):
    if name in ("identities", "alpha_bound", "sample_bound", "three_rings", "leaderboard"):
        return {}  # The paper has no settings for these.
    whole, _ = compose_experiment(name, Command.parse([f"scale={scale}"]))
    return {key: value for key, value in whole.items() if key not in (*RUN_OPTIONS, "report")}


@pytest.fixture
def world():
    def at_scale(scale="paper"):
        made = {"scale": scale, "report": "rows", "labels": ["problem", "method", "seed"]}
        made["command"] = f"kkl reproduce scale={scale}"
        return {
            name: Results(name, rows.copy(), {}, config(name, scale), dict(made))
            for name, rows in all_rows().items()
        }

    return at_scale
