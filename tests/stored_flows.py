"""Made-up flow results with known scores, for the tests of reports."""

import numpy as np
import pandas as pd

from kkl.reproduce.store import Results

LABELS = ["problem", "method", "seed", "n", "alpha"]


def run(method, seed, w2, status="finished", steps=(0, 10), **labels):
    """The rows of a run whose W2 goes from 1 to `w2`, as the runner and the harness write them."""
    labels = {"problem": "rings", "method": method, "seed": seed, "n": 5, "alpha": np.nan} | labels
    shared = labels | {"cell": "-".join(map(str, labels.values())), "status": status}
    if status == "failed":
        return [shared | {"reason": "ValueError"}]
    scores = [*[1.0] * (len(steps) - 1), w2]
    return [
        shared | {"step": step, "seconds": 0.1 + step, "w2": score, "reason": "why"}
        for step, score in zip(steps, scores, strict=True)
    ]


def stored(*runs, name="toy", particles=False):
    rows = pd.DataFrame([row for one in runs for row in one])
    arrays = {}
    for one in runs if particles else ():
        rng = np.random.default_rng(0)
        arrays |= {
            f"{one[0]['cell']}/steps": np.array([row["step"] for row in one]),
            f"{one[0]['cell']}/particles": rng.random((len(one), 5, 2)),
            f"{one[0]['cell']}/target": rng.random((5, 2)),
        }
    provenance = {"report": "flows", "labels": LABELS, "command": "kkl run", "cpu_seconds": 1.5}
    return Results(name, rows, arrays, {}, provenance)
