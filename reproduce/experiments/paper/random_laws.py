"""Flows between random laws, which the authors drew once for all the runs of a curve."""

from dataclasses import dataclass

import pandas as pd

from kkl.reproduce.experiments.flows.experiment import FlowExperiment


@dataclass(frozen=True)
class FlowsOnRandomLaws(FlowExperiment):
    """A flow experiment whose rows say, in the column `draw`, which draw of the laws they are of.

    Runs on one draw are not independent, so a statement about all laws counts draws, not seeds.
    """

    def summarise(self, rows: pd.DataFrame) -> pd.DataFrame:
        shared = {name: spec.get("runs_per_draw", 1) for name, spec in self.problems.items()}
        return rows.assign(draw=rows["seed"] // rows["problem"].map(shared))
