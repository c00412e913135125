"""results/ must be what today's code and configs compute. If it is not, run `make results`."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache

import pandas as pd
import pytest
from source_tree import ROOT

from kkl.reproduce import store
from kkl.reproduce.cells import Cell
from kkl.reproduce.config.catalogue import options
from kkl.reproduce.config.command import Command
from kkl.reproduce.config.composition import compose
from kkl.reproduce.config.tuned import TABLES, read_tuned
from kkl.reproduce.engine.plan import PlannedCell, plan
from kkl.reproduce.engine.worker import compute
from kkl.reproduce.experiments.flows.experiment import compute_flow
from kkl.reproduce.experiments.paper.ledger import ledger
from kkl.reproduce.experiments.paper.published_numbers import published_claims
from kkl.reproduce.experiments.paper.rules import DIFFERS, NOT_RUN
from kkl.reproduce.experiments.speed import experiment as speed
from kkl.reproduce.experiments.speed import timing
from kkl.reproduce.scoring.metrics import METRICS

RESULTS = ROOT / "results"
LISTED = [name for stage in compose("results", Command())["stages"] for name in stage]
# A part of `tuning`, and timings that need a GPU.
NOT_COMMITTED = {"baseline_tuning", "speed_gpu"}

# Relative tolerances. Another processor rounds differently and picks other landmarks, and a flow
# amplifies that with each step. So flows are compared over their first steps or, where only their
# ends are stored, on a problem on which they settle.
VALUE, EARLY_FLOW, SETTLED_FLOW = 1e-6, 1e-3, 0.02
FIRST_STEPS = 10


@dataclass(frozen=True)
class Probe:
    """The first cell that has these `labels`, and the `columns` of its first rows.

    `cheaper(arguments, committed_rows)` gives other arguments that leave those rows as they are.
    """

    columns: tuple[str, ...]
    labels: dict[str, object] = field(default_factory=dict)
    cheaper: Callable[..., dict] = lambda *_: {}
    tolerance: float = VALUE


def first_two(name):
    return lambda arguments, _: {name: arguments[name][:2]}


def smallest_sizes(arguments, _):
    return {"sizes": arguments["sizes"][:4], "redrawn": None}


def one_setting(arguments, rows):
    only = {"starts": [[json.loads(rows["setting"].iloc[0])]], "most": 1}
    once = {"reported_seeds": 1} if "reported_seeds" in arguments else {}
    return only | once | {"seeds": arguments["seeds"][:1]}


def one_rival(arguments, _):
    return {"names": arguments["names"][:2], "seconds": 1e-9}


def settled(cheaper=lambda *_: {}, **labels):
    return Probe(("w2",), labels, cheaper, SETTLED_FLOW)


CONCENTRATION = [Probe(("value",), cheaper=smallest_sizes)]
ERRORS = ("value_error", "gradient_error")
# Every other folder must hold flows with checkpoints, whose first steps are compared.
PROBES = {
    "alpha_bound": [Probe(("measured", "bound"), {"pair": "circle"})],
    "concentration_10d": CONCENTRATION,
    "concentration_2d": CONCENTRATION,
    "concentration_by_dimension": CONCENTRATION,
    "concentration_exponential": CONCENTRATION,
    "coverage": [Probe(("answered", "covered", "value", "low", "high"), {"case": "repeats"})],
    "density_tuning": [settled(one_setting, problem="logistic_posterior", method="svgd")],
    "flow_scaling": [
        settled(problem="three_rings", method="kkl", n=30),
        Probe(("w2", "kkl"), {"method": "true_sample"}),
    ],
    "generator": [
        Probe(("variance_share", "energy")),
        Probe(("mean",), {"part": "means", "method": "kkl_debiased"}, first_two("spreads")),
    ],
    "identities": [Probe(("value", "reference"))],
    "kernel_limit": [Probe(("value",), {"bandwidth": 1.0})],
    # Here no test truncates its features, which would let rounding move a p-value.
    "power": [
        Probe(("pvalue",), {"scenario": "same_ties", "method": method})
        for method in ("kkl", "mmd", "energy", "trace")
    ],
    "sample_bound": [Probe(("measured", "bound"), {"pair": "two_points", "n": 100})],
    "sensitivity": [settled(method="kkl", alpha=0.1, bandwidth=1.6)],
    "separation": [settled(one_setting, method="kkl", dimension=2, separation=8)],
    "speed": [Probe(ERRORS, {"case": case}, one_rival, 1e-3) for case in ("tiny", "sinkhorn_240")],
    "tuning": [
        settled(one_setting, problem="few_particles", method=method) for method in ("kkl", "energy")
    ],
}


@cache
def stored(name):
    return store.load(RESULTS / name)


@cache
def planned(name):
    return plan(name, Command.parse(["scale=paper"]))


@cache
def cells(name):
    """As they are where every rival of the benchmark is installed."""
    return [
        replace(cell, arguments={**cell.arguments, "lacks": {}}) if name == "speed" else cell
        for cell in planned(name).experiment.cells()
    ]


def committed_rows(name, cell):
    rows = stored(name).rows
    for column, value in cell.labels.items():
        if value is not None:
            rows = rows[rows[column].astype(str).eq(str(value)) | rows[column].eq(value)]
    assert len(rows) > 0, f"results/{name} has no rows for {cell.labels}"
    return rows


def fresh_rows(cell, changes):
    return pd.DataFrame(compute(Cell(cell.compute, {**cell.arguments, **changes})).rows)


def assert_same(fresh, committed, columns, tolerance):
    for column in columns:
        expected = pytest.approx(committed[column].tolist(), rel=tolerance, abs=1e-7, nan_ok=True)
        assert fresh[column].tolist() == expected, column


def test_one_list_names_every_experiment_and_every_committed_folder():
    assert sorted(LISTED) == sorted(options("experiment").keys() - NOT_COMMITTED)
    assert sorted(LISTED) == [folder.name for folder in store.find(RESULTS)]


@pytest.mark.parametrize("name", LISTED)
def test_the_rows_are_of_todays_config_and_cells_and_of_a_clean_commit(name):
    results, today = stored(name), planned(name).cells
    if name == "speed":
        today = [PlannedCell.of(cell, alone=True) for cell in cells(name)]
    assert results.config == json.loads(json.dumps(planned(name).config))
    assert set(results.rows["cell"]) <= {cell.id for cell in today}
    assert results.provenance["cells"] == len({cell.key for cell in today})
    assert results.provenance["failed_cells"] == 0
    assert not results.provenance["commit"].endswith("-edited")


@pytest.mark.parametrize("name", TABLES)
def test_the_built_in_settings_are_those_that_the_committed_tuning_chose(name):
    assert read_tuned(TABLES[name]) == read_tuned(RESULTS / name / "tuned.csv")


@pytest.mark.parametrize("name", [name for name in LISTED if name not in PROBES])
def test_the_first_steps_of_each_method_are_the_committed_ones(name):
    flows = [cell for cell in cells(name) if cell.compute is compute_flow]
    assert flows, f"{name} needs an entry in PROBES"
    for cell in {cell.labels["method"]: cell for cell in reversed(flows)}.values():
        committed = committed_rows(name, cell).query(f"step <= {FIRST_STEPS}")
        steps = [int(step) for step in committed["step"]]
        # Exact transport to the reference, or for a million points, would take most of the time.
        metrics = [metric for metric in cell.arguments["metrics"] if METRICS[metric].fitted]
        metrics = metrics[:1] if steps[-1] else []
        length = {"steps": steps[-1]} if steps[-1] else {"evaluations": 1}
        fresh = fresh_rows(cell, {"budget": length | {"checkpoints": steps}, "metrics": metrics})
        # SVGD is skipped on a target without a score, and any other run has taken a gradient.
        assert fresh["gradient_norm"].notna().any() == committed["status"].ne("skipped").all()
        assert_same(fresh[:1], committed[:1], ["objective", *metrics], VALUE)
        assert_same(fresh, committed, ["step", "objective", "gradient_norm", *metrics], EARLY_FLOW)


@pytest.mark.parametrize("name", ["three_rings", "mixture", "density_target"])
def test_a_true_samples_scores_are_the_committed_ones(name):
    cell = next(cell for cell in cells(name) if cell.labels["method"] == "true_sample")
    assert_same(fresh_rows(cell, {}), committed_rows(name, cell), cell.arguments["metrics"], VALUE)


@pytest.mark.parametrize("name", PROBES)
def test_some_rows_are_computed_again(name, monkeypatch):
    monkeypatch.setattr(speed, "measure", timing._measure)  # A new process takes seconds.
    for probe in PROBES[name]:
        cell = next(cell for cell in cells(name) if probe.labels.items() <= cell.labels.items())
        committed = committed_rows(name, cell)
        fresh = fresh_rows(cell, probe.cheaper(cell.arguments, committed))
        assert fresh[list(probe.columns)].notna().any().all()
        assert_same(fresh, committed[: len(fresh)], probe.columns, probe.tolerance)


def test_the_committed_ledger_is_complete_current_and_explains_each_difference():
    fresh = ledger({claim.experiment: stored(claim.experiment) for claim in published_claims()})
    committed = pd.read_csv(RESULTS / "ledger.csv")
    assert_same(fresh, committed, ["published", "reproduced"], VALUE)
    assert fresh["verdict"].tolist() == committed["verdict"].tolist()
    assert NOT_RUN not in set(fresh["verdict"])
    assert fresh.query(f"verdict == '{DIFFERS}' and why == ''")["quantity"].tolist() == []
