import math

import pandas as pd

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
