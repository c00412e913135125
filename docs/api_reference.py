"""Writes use/api.md from the docstrings: `python docs/api_reference.py`."""

import inspect
import re
from pathlib import Path
from pkgutil import resolve_name

from kkl.reproduce.scoring.columns import COLUMNS
from kkl.reproduce.scoring.metrics import METRICS

PAGE = Path(__file__).parent / "use" / "api.md"
INTRODUCTION = """\
# API reference

<!-- Written by docs/api_reference.py from the docstrings. -->

`import kkl` loads no Hydra, pandas, POT or plotting library. Names that this manual does not show
are internal. For the commands, see `kkl --help`."""
SECTIONS = {
    "Divergences": """KKL alpha_path Divergence Divergence.__call__ Divergence.wasserstein_gradient
        Divergence.witness Divergence.bind Divergence.evaluate Objective
        Objective.value_and_gradient Witness as_divergence""",
    "Kernels": """Kernel RadialKernel Gaussian Laplace InverseMultiquadric Periodic OnFeatures
        median_distance""",
    "Statistics": """two_sample_test TwoSampleTest View confidence_interval ConfidenceInterval
        Debiased kernel_entropy""",
    "Flows": """flow Flow Flow.to_frame Flow.plot Descent LBFGS FixedStep Annealed Jumps
        DensityTarget Method State Target driver.Run""",
    "Baselines": """baselines.MMD baselines.Energy baselines.KALE baselines.KALE.value_and_gap
        baselines.DrMMD baselines.TraceDistance baselines.Sinkhorn baselines.KSD baselines.SVGD
        baselines.NoisyMMD""",
    "Bounds": """alpha_bound sharp_alpha_bound sample_bound sample_error_law population_kkl
        population_path gaussian_kkl density_ratio_mu cross_term chi_squared spectral_constant""",
    "Laws": """laws.Normal laws.GaussianMixture laws.Ring laws.Rings laws.Law.sample
        laws.Law.log_density laws.Law.score reference_laws.Finite
        reference_laws.on_grid reference_laws.Cosine reference_laws.Exponential
        reference_laws.Mixture""",
    "Experiments": """reproduce.run reproduce.load reproduce.load_rows reproduce.Results
        reproduce.Results.arrays_of reproduce.Results.points reproduce.Page
        reproduce.Page.figure reproduce.Page.table reproduce.Page.text reproduce.panels""",
    "Errors": "InputError NotApplicable Diverged baselines.NotConverged",
}
_COLUMNS_HEADING = """\
## Columns of a flow's rows

Each parameter of a method and each requested [metric](flow-experiments.md#metrics) has one too."""
NAMES = [name for names in SECTIONS.values() for name in names.split()]


def parameters(name: str) -> list[inspect.Parameter]:
    """What a user passes, without annotations. Nobody calls an exception or a protocol."""
    member = resolve_name(f"kkl.{name}")
    if inspect.isclass(member) and (issubclass(member, Exception) or name == "Method"):
        return []
    found = inspect.signature(member).parameters.values()
    return [each.replace(annotation=each.empty) for each in found if each.name != "self"]


def docstring(name: str) -> str:
    return inspect.cleandoc(resolve_name(f"kkl.{name}").__doc__)


def entry(name: str) -> str:
    signature = str(inspect.Signature(parameters(name))).replace("<factory>", "…")
    if not parameters(name) and inspect.isclass(resolve_name(f"kkl.{name}")):
        signature = ""
    title = re.sub(r"^[a-z_]+\.", "", name).replace("__", r"\_\_")
    parts = [f"### {title}", f"`kkl.{name}{signature}`"]
    for paragraph in docstring(name).split("\n\n"):
        heading, _, body = paragraph.partition("\n")
        if heading in ("Args:", "Attributes:"):
            items = re.findall(r"^ {4}(\S.*?): (.*(?:\n {8}.*)*)", body, re.MULTILINE)
            parts.append("\n".join(f"- `{key}`: {_line(text)}" for key, text in items))
        elif heading in ("Returns:", "Raises:"):
            parts.append(f"*{heading}* {_line(body)}")
        elif not heading.startswith((">>>", "Examples:")):
            parts.append(paragraph if heading.startswith("    ") else _line(paragraph))
    return "\n\n".join(parts)


def _line(text: str) -> str:
    return " ".join(text.split())


def reference() -> str:
    parts = [INTRODUCTION]
    for title, names in SECTIONS.items():
        parts += [f"## {title}", *map(entry, names.split())]
    columns = (f"- `{name}`: {COLUMNS[name].meaning}" for name in COLUMNS if name not in METRICS)
    return "\n\n".join([*parts, _COLUMNS_HEADING, "\n".join(columns)]) + "\n"


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
