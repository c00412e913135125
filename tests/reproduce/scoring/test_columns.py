import re

from source_tree import ROOT

from kkl.reproduce.experiments.flows.runner import MEASURED
from kkl.reproduce.scoring.columns import COLUMNS
from kkl.reproduce.scoring.metrics import METRICS


def test_the_schema_has_all_that_a_run_records():
    assert set(MEASURED) <= set(COLUMNS)


def test_the_manual_lists_the_schema():
    """It may leave a metric to the page that defines them."""
    text = (ROOT / "docs/use/results.md").read_text(encoding="utf-8")
    section = text.partition("## Columns of a flow's rows")[2].partition("\n## ")[0]
    listed = dict(re.findall(r"^\| `(\w+)` \| (.*) \|$", section, re.M))
    expected = [name for name in COLUMNS if name in listed or name not in METRICS]
    assert listed == {name: COLUMNS[name].meaning for name in expected}
