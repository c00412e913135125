import math
from pathlib import Path

import pandas as pd
import pytest

from kkl.reproduce.config.command import Command
from kkl.reproduce.drawing.style import subplots
from kkl.reproduce.engine.plan import plan
from kkl.reproduce.experiments.paper.report.beside_published import Dots, dot_plot, published_value
from kkl.reproduce.store import Results


def test_a_published_value_is_drawn_only_beside_its_own_settings():
    config = plan("concentration_2d", Command.parse(["scale=paper"])).config
    results = Results("concentration_2d", pd.DataFrame(), {}, config, {})
    assert published_value(results, "value", {"n": 1000, "alpha": 0.01}) == 2.778
    assert published_value(results, "value", {"n": 500, "alpha": 0.01}) is None
    config["bandwidth"] = 7.0
    assert published_value(results, "value", {"n": 1000, "alpha": 0.01}) is None


def test_a_dot_plot_counts_the_runs_that_it_cannot_show():
    _, ((axes,),) = subplots()
    dot_plot(axes, [Dots("KKL", "k", [0.1, math.inf, 0.2], published=0.3)], "a run", log=True)
    assert [list(line.get_xdata()) for line in axes.lines[:2]] == [[0.1, 0.2], [0.3]]
    assert axes.get_yticklabels()[0].get_text() == "KKL\n(1 off the scale)"


@pytest.mark.parametrize(
    ("experiment", "override"),
    [
        ("mixture_alphas", "methods.kkl.optimiser.step_size=1e300"),
        ("gaussian_descent", "method=mmd"),
        ("heart_to_spiral", "step_size=1e300"),
    ],
)
@pytest.mark.usefixtures("unsaved_figures")
def test_a_report_is_drawn_without_any_finished_run_of_kkl(run, experiment, override):
    rows = run(experiment, override, "n=5", "seeds=1", "budget.steps=2", "frames=0")
    assert "finished" not in set(rows.query("method == 'kkl'")["status"])
    assert Path("out", experiment, "settings.csv").is_file()
