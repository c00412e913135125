"""The paper's flow experiments that have a report of their own."""

from typing import ClassVar

from kkl.reproduce.experiments.flows.experiment import FlowExperiment


class RingsAsPublished(FlowExperiment):
    report: ClassVar[str] = "rings_as_published"


class RingsOverSeeds(FlowExperiment):
    report: ClassVar[str] = "rings_seeds"


class DescentByDimension(FlowExperiment):
    report: ClassVar[str] = "descent_by_dimension"


class MixtureAlphas(FlowExperiment):
    report: ClassVar[str] = "mixture_alphas"
