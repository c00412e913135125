"""The report of any flow experiment: a table, particles, curves and animations."""

import numpy as np

from kkl.reproduce.drawing.animation import animate
from kkl.reproduce.drawing.page import Page
from kkl.reproduce.drawing.snapshots import Scene, Trajectory, final_figure, snapshot_figure
from kkl.reproduce.drawing.tables import format_number
from kkl.reproduce.experiments.flows.report import curves
from kkl.reproduce.experiments.flows.report.caveats import notes_sentence
from kkl.reproduce.experiments.flows.report.series import Case, Flows
from kkl.reproduce.experiments.flows.report.tables import (
    scores_caption,
    scores_table,
    settings_table,
    summary_caption,
    summary_table,
)
from kkl.reproduce.scoring.columns import column_label
from kkl.reproduce.store import Results

# With more, cases share one figure, and only the ends of trajectories are shown.
_MOST_CASES_IN_FULL = 3
_MOST_SNAPSHOT_ROWS = 7


def draw(results: Results, page: Page) -> None:
    flows = Flows(results)
    metrics = draw_summary(flows, page)
    in_full = len(flows.cases) <= _MOST_CASES_IN_FULL
    for case in flows.cases:
        suffix = flows.suffix(case)
        draw_particles(flows, case, page, suffix)
        if in_full and case.has(metrics[0]):
            shown = [name for name in dict.fromkeys([metrics[0], "energy"]) if case.has(name)]
            names = " and ".join(map(column_label, shown))
            caption = f"{case.title}: {names} against steps and seconds. {curves.CAPTION}"
            page.figure(f"curves{suffix}", curves.curve_figure(case, shown), _sentence(caption))
    if not in_full:
        for effort in curves.EFFORTS:
            figure = curves.case_figure(flows.cases, effort, metrics[0])
            caption = f"{column_label(metrics[0])} against {effort.rstrip('s')}s. {curves.CAPTION}"
            page.figure(
                f"curves_{effort}", figure, _sentence(caption) + notes_sentence(flows.final)
            )
    caption = "Each method's settings, and why its runs stopped (with their number)."
    page.table("settings", settings_table(flows), caption)


def draw_summary(flows: Flows, page: Page) -> list[str]:
    """Add the main table and the full one. Returns the metrics, the one that ranks first."""
    metrics = flows.metrics
    if flows.rows[metrics].isna().all(axis=None):
        metrics = ["objective", *metrics]
    page.table("scores", scores_table(flows, metrics), scores_caption(flows, metrics[0]), main=True)
    page.table("summary", summary_table(flows, metrics), summary_caption(flows, metrics))
    return metrics


def draw_particles(flows: Flows, case: Case, page: Page, suffix: str) -> None:
    """Add snapshots and an animation of one seed, if the case is in the plane and kept them."""
    found = find_scene(flows, case)
    if found is None:
        return
    scene, seed = found
    caption = _sentence(f"{case.title}, seed {seed}: particles in colour and the target in grey.")
    if (kept := scene.trajectories[0].particles.shape[1]) < case.settings.get("n", 0):
        caption += f" It shows {kept:,} of the {case.settings['n']:,.0f} particles."
    if len(scene.trajectories) <= _MOST_SNAPSHOT_ROWS:
        figure = snapshot_figure(scene, flows.results.config.get("snapshot_steps") or None)
    else:
        figure = final_figure(scene)
    page.figure(f"snapshots{suffix}", figure, caption)
    if len(flows.cases) <= _MOST_CASES_IN_FULL:
        page.animation(f"animation{suffix}", animate(scene), f"{caption} Later steps pass faster.")


def find_scene(flows: Flows, case: Case) -> tuple[Scene, int] | None:
    """The trajectories of the first seed that kept its particles, and that seed."""
    kept = [
        (series, run, flows.results.arrays_of(run["cell"]))
        for series in case.series
        if not series.is_control
        for _, run in series.final.iterrows()
        if f"{run['cell']}/particles" in flows.results.arrays
    ]
    kept = [entry for entry in kept if np.shape(entry[2]["particles"])[2:] == (2,)]
    if not kept:
        return None
    seed = min(run["seed"] for _, run, _ in kept)
    metric = next((name for name in flows.metrics if case.has(name)), None)
    trajectories = []
    for series, run, arrays in kept:
        if run["seed"] != seed:
            continue
        rows = series.rows[series.rows["cell"] == run["cell"]]
        scores = rows[["step", metric]].dropna().to_numpy() if metric else []
        remarks = {
            int(step): f"{column_label(str(metric))} = {format_number(score, digits=2)}"
            for step, score in scores
        }
        if run["status"] != "finished":
            remarks[int(arrays["steps"][-1])] = f"then {run['status']}"
        style, target = series.style, arrays["target"]
        trajectories.append(
            Trajectory(style.label, style.colour, arrays["steps"], arrays["particles"], remarks)
        )
    return Scene(target, trajectories), int(seed)


def _sentence(text: str) -> str:
    return text[:1].upper() + text[1:]
