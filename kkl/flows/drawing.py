"""Pictures of clouds and flows. Only a call that draws imports this file, and so matplotlib."""

import io
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import torch
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from kkl.errors import InputError
from kkl.laws import Array
from kkl.tables import Names

if TYPE_CHECKING:
    from kkl.flows.outcome import Flow

_MOST_DOTS, _DOTS_AT_ONCE = 20_000, 500


class Layer(NamedTuple):
    """One cloud of a picture: points of shape (n, d), and weights or None."""

    label: str
    colour: str
    points: Array
    weights: Array | None = None


class _ShownFigure(Figure):
    """A notebook shows it once, and pyplot need not choose a backend."""

    def _repr_png_(self) -> bytes:
        content = io.BytesIO()
        self.savefig(content, format="png")
        return content.getvalue()


def plot_flow(flow: "Flow", axes: Sequence[Axes] | None) -> Figure:
    if axes is None:
        axes = _ShownFigure(figsize=(9, 3.8), layout="constrained").subplots(1, 2).tolist()
    if np.shape(axes) != (2,):  # type: ignore[arg-type]
        raise InputError(f"axes must be two, for the particles and the objective, got {axes!r}")
    left, right = axes
    draw_flow(left, flow, flow.names)
    right.plot(flow.objective, color="#0072B2", marker="" if flow.steps else "o")
    scale = "log" if (flow.objective > 0).all() else "linear"
    right.set(xlabel="step", ylabel="objective", yscale=scale)
    right.xaxis.set_major_locator(MaxNLocator("auto", integer=True))
    figure = left.figure.figure  # The axes may lie in a subfigure.
    assert isinstance(figure, Figure)
    return figure


def draw_flow(axes: Axes, flow: "Flow", names: Names) -> None:
    """The target, and the particles at the start and at the end."""

    def array(values: Any) -> Array:
        return torch.as_tensor(values).double().numpy(force=True)

    source, target, moved = (
        array(points).reshape(len(points), -1) for points in (flow.source, flow.y, flow.x)
    )
    layers = [
        Layer("target", "#999999", target, array(flow.y_weights)),
        Layer("start", "#E69F00", source),
        Layer(f"step {flow.steps:,}", "#0072B2", moved),
    ]
    draw_clouds(axes, layers, *best_plane([source, target], names))
    legend_above(axes, columns=3)


def legend_above(axes: Axes, columns: int) -> None:
    """Where it hides no point, and with dots that can be seen however small the cloud's are."""
    place: dict[str, Any] = {"loc": "lower center", "bbox_to_anchor": (0.5, 1), "frameon": False}
    for handle in axes.legend(ncols=columns, columnspacing=1, **place).legend_handles:
        if hasattr(handle, "set_sizes"):
            handle.set_sizes([20])  # type: ignore[union-attr]


def best_plane(clouds: Sequence[Array], names: Names) -> tuple[Array, list[str]]:
    """A basis, (d, 1 or 2), and its labels: the coordinates, or the first two principal axes."""
    dimension = clouds[0].shape[1]
    if dimension <= 2:
        return np.eye(dimension), list(names or [("x",), ("x₁", "x₂")][dimension - 1])
    points = np.concatenate([cloud[_shown(len(cloud))] for cloud in clouds])
    points = points - points.mean(axis=0)
    points /= np.abs(points).max() or 1
    if len(points) < dimension:
        basis = np.linalg.svd(points, full_matrices=False)[2][:2].T
    else:
        basis = np.linalg.eigh(points.T @ points)[1][:, :-3:-1]
    shares = np.square(points @ basis).sum(axis=0) / (np.square(points).sum() or 1)
    return basis, [
        f"principal axis {k} of {dimension:,} ({share:.1%} of the variance)"
        for k, share in enumerate(shares, 1)
    ]


def draw_clouds(axes: Axes, layers: Sequence[Layer], basis: Array, labels: Sequence[str]) -> None:
    """Histograms on a line, or dots in a plane whose areas follow the weights."""
    flat = [layer._replace(points=layer.points @ basis) for layer in layers]
    if basis.shape[1] == 1:
        draw_histograms(axes, flat)
    else:
        for label, colour, points, weights in flat:
            shown = _shown(len(points))
            area = np.clip(160 / np.sqrt(len(shown)), 1, 20)
            areas = (
                area if weights is None else area * (weights[shown] / weights.mean()).clip(0, 20)
            )
            look: dict[str, Any] = {"color": colour, "alpha": 0.7, "linewidths": 0}
            part = "" if len(shown) == len(points) else f" ({len(shown):,} shown)"
            across, up, areas = np.broadcast_arrays(*points[shown].T, areas)
            # Large clouds take turns, so that the last one does not hide the others.
            for start in range(0, len(shown), _DOTS_AT_ONCE):
                own = slice(start, start + _DOTS_AT_ONCE)
                look |= {"label": None if start else label + part, "zorder": 1 + start / len(shown)}
                axes.scatter(across[own], up[own], areas[own], rasterized=True, **look)
    for axis, label in zip((axes.xaxis, axes.yaxis), labels, strict=False):
        axis.set_label_text(label, parse_math=False)


def draw_histograms(axes: Axes, layers: Sequence[Layer]) -> None:
    """Of clouds on a line, with shared bins."""
    count = int(np.clip(2 * np.sqrt(min(len(layer.points) for layer in layers)), 10, 80))
    pooled = np.concatenate([layer.points.ravel() for layer in layers])
    low, high = pooled.min(), pooled.max()
    # Points that coincide, or nearly so, still need bins of some width.
    margin = 0 if high - low > 1e-12 * abs(high) else (1e-6 * abs(high) or 0.5)
    edges = np.linspace(low - margin, high + margin, count + 1)
    for label, colour, points, weights in layers:
        masses = np.histogram(points.ravel(), edges, weights=weights)[0]
        shares = masses / masses.sum()
        axes.stairs(shares, edges, color=colour, fill=True, alpha=0.25)
        axes.stairs(shares, edges, color=colour, label=label, linewidth=1.2)
    axes.set_ylabel("share of the points")


def _shown(count: int) -> Any:
    return np.random.default_rng(0).choice(count, min(count, _MOST_DOTS), replace=False)
