import numpy as np
import pandas as pd
import pytest
import torch
from matplotlib.figure import Figure

import kkl
from kkl.baselines import MMD


def clouds(*shape):
    x, y = np.random.default_rng(0).normal(size=(2, 30, *shape))
    return x, y + 3


def test_the_repr_is_one_line_and_the_frame_has_every_step():
    flow = kkl.flow(*clouds(2), MMD(), steps=4, snapshots=5)
    assert repr(flow).startswith("Flow(shape=(30, 2), steps=4, objective=")
    assert len(repr(flow)) < 100
    assert flow.to_frame().to_dict("list") == {"step": [*range(5)], "objective": [*flow.objective]}


def test_a_plot_shows_the_clouds_as_they_were_under_their_own_names():
    x, y = clouds(2)
    source, target = pd.DataFrame(x, columns=["$\\u$", "v"]), torch.tensor(y)
    flow = kkl.flow(source, target, MMD(), steps=3)
    target += 100
    figure = flow.plot()
    for dots, points in zip(figure.axes[0].collections, (y, x, flow.x), strict=True):
        assert sorted(dots.get_offsets().tolist()) == sorted(np.asarray(points).tolist())
    assert figure.axes[0].get_xlabel() == "$\\u$"
    assert figure.axes[1].lines[0].get_ydata().tolist() == flow.objective.tolist()
    assert figure._repr_png_().startswith(b"\x89PNG")


@pytest.mark.parametrize("dimension", [5, 100])
def test_more_dimensions_are_seen_along_the_gap_between_the_clouds(dimension):
    x, y = (torch.tensor(cloud, dtype=torch.float32) for cloud in clouds(dimension))
    figure = Figure()
    assert kkl.flow(x.requires_grad_(), y, MMD(), steps=1).plot(figure.subplots(2)) is figure
    target, start, _ = (dots.get_offsets().mean(axis=0) for dots in figure.axes[0].collections)
    assert abs(target - start)[0] == pytest.approx(3 * dimension**0.5, rel=0.1)


def test_a_line_gets_histograms_that_follow_the_weights():
    flow = kkl.flow([0.0, 0.1], [4.0, 5.0], MMD(), y_weights=[1, 3], steps=1)
    shares = flow.plot().axes[0].patches[0].get_data().values
    assert shares[shares > 0].tolist() == [0.25, 0.75]
    with pytest.raises(kkl.InputError, match="axes must be two"):
        flow.plot(Figure().subplots())
