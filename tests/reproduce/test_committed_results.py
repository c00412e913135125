"""results/ must be what today's code and configs compute. If not, run the experiment again."""

from dataclasses import replace
from functools import cache
from pathlib import Path

import pandas as pd
import pytest

from kkl import reproduce
from kkl.reproduce import problems, store
from kkl.reproduce.config.command import Command
from kkl.reproduce.config.composition import compose
from kkl.reproduce.config.validation import field_names, validate
from kkl.reproduce.engine.plan import load_experiment
from kkl.reproduce.engine.worker import compute
from kkl.reproduce.experiments.paper.ledger import DIFFERS, NOT_RUN, ledger, published_claims
from kkl.reproduce.scoring.metrics import METRICS

RESULTS = Path(__file__).parents[2] / "results"
COMMITTED = sorted(path.parent.name for path in RESULTS.glob(f"*/{store.ROWS}"))
FIRST_STEPS = 10
# Another processor rounds differently and picks other landmarks, and a flow amplifies that with
# each step. So flows are compared only over their first steps, and less closely than values.
VALUE_TOLERANCE = {"rel": 1e-6, "abs": 1e-7, "nan_ok": True}
FLOW_TOLERANCE = {"rel": 1e-3, "abs": 1e-7, "nan_ok": True}


@cache
def stored(name):
    return store.load(RESULTS / name)


@cache
def experiment(name):
    return load_experiment(name, ["scale=paper"])


def cells(name):
    return list(experiment(name).cells())


def committed_rows(name, labels):
    rows = stored(name).rows
    for column, value in labels.items():
        if value is not None:
            rows = rows[rows[column].astype(str).eq(str(value)) | rows[column].eq(value)]
    assert len(rows) > 0, f"results/{name} has no rows for {labels}"
    return rows


def assert_same(fresh, committed, columns, tolerance):
    for column in columns:
        assert fresh[column].tolist() == pytest.approx(committed[column].tolist(), **tolerance)


def by_todays_names(data):
    """Stored configs may name a class by the module that held it."""
    if isinstance(data, list):
        return [by_todays_names(item) for item in data]
    if not isinstance(data, dict):
        return data
    renamed = {key: by_todays_names(value) for key, value in data.items()}
    name = data.get("_target_", "").rpartition(".")[2]
    for package in (reproduce, problems):
        if name in package.__all__:
            renamed["_target_"] = f"{package.__name__}.{name}"
    return renamed


def without_nulls(data):
    if not isinstance(data, dict):
        return data
    return {key: without_nulls(value) for key, value in data.items() if value is not None}


def first_cell(name, method):
    return next(cell for cell in cells(name) if cell.labels["method"] == method)


def test_all_of_kkl_reproduce_is_committed():
    assert set(compose("reproduce", Command())["experiments"]) <= set(COMMITTED)


@pytest.mark.parametrize("name", COMMITTED)
def test_the_committed_config_gives_todays_cells_at_the_papers_scale(name):
    today = experiment(name)
    schema, config = type(today), by_todays_names(stored(name).config)
    if hasattr(today, "origin"):
        # No setting, and so not stored: it tells the file's own entries from misspelt ones.
        config["origin"] = today.origin
    then = validate(schema, {key: config[key] for key in field_names(schema) if key in config})
    for old, new in zip(then.cells(), cells(name), strict=True):
        assert (old.compute, old.labels) == (new.compute, new.labels)
        assert without_nulls(old.arguments) == without_nulls(new.arguments)
    assert stored(name).provenance["failed_cells"] == 0


@pytest.mark.parametrize(
    ("name", "method"),
    [
        *(("three_rings", method) for method in ("kkl", "mmd", "svgd")),
        *(("mixture", method) for method in ("kkl", "mmd", "svgd")),
        *(("rings_as_published", method) for method in ("kkl_fixed_step", "kale", "mmd")),
        ("rings_seeds", "kkl"),
        ("rings_seeds", "kkl_our_lbfgs"),
        ("heart_to_spiral", "kale"),
        ("gaussian_descent", "kkl"),
        ("mixture_descent", "kkl"),
        ("mixture_alphas", "kkl"),
        *(("leaderboard", method) for method in ("kkl_annealed", "energy", "sinkhorn")),
    ],
)
def test_the_first_steps_of_a_flow_are_the_committed_ones(name, method):
    cell = first_cell(name, method)
    committed = committed_rows(name, cell.labels).query(f"step <= {FIRST_STEPS}")
    steps = committed["step"].tolist()
    assert steps[-1] > 0
    metrics = [metric for metric in cell.arguments["metrics"] if METRICS[metric].fitted]
    brief = {"budget": {"steps": steps[-1], "checkpoints": steps}, "metrics": metrics}
    fresh = pd.DataFrame(compute(replace(cell, arguments={**cell.arguments, **brief})).rows)
    assert_same(fresh[:1], committed[:1], ["objective", *metrics], VALUE_TOLERANCE)
    assert_same(fresh, committed, ["step", "objective", "gradient_norm", *metrics], FLOW_TOLERANCE)


@pytest.mark.parametrize("name", ["three_rings", "mixture", "heart_to_spiral", "mixture_alphas"])
def test_a_true_samples_scores_are_the_committed_ones(name):
    cell = first_cell(name, "true_sample")
    fresh, committed = pd.DataFrame(compute(cell).rows), committed_rows(name, cell.labels)
    assert_same(fresh, committed, cell.arguments["metrics"], VALUE_TOLERANCE)


@pytest.mark.parametrize(
    ("name", "column"),
    [
        ("concentration_2d", "value"),
        ("concentration_exponential", "value"),
        ("alpha_bound", "measured"),
        ("sample_bound", "measured"),
    ],
)
def test_the_values_of_a_cell_are_the_committed_ones(name, column):
    cell = min(cells(name), key=lambda cell: cell.labels.get("n", 0))
    fresh = pd.DataFrame(compute(cell).rows)
    assert_same(fresh, committed_rows(name, cell.labels), [column], VALUE_TOLERANCE)


def test_the_committed_ledger_is_complete_current_and_explains_each_difference():
    fresh = ledger({claim.experiment: stored(claim.experiment) for claim in published_claims()})
    committed = pd.read_csv(RESULTS / "ledger.csv")
    assert_same(fresh, committed, ["published", "reproduced"], VALUE_TOLERANCE)
    assert fresh["verdict"].tolist() == committed["verdict"].tolist()
    assert NOT_RUN not in set(fresh["verdict"])
    assert fresh.query(f"verdict == '{DIFFERS}' and why == ''")["quantity"].tolist() == []
