from kkl.reproduce.experiments.flows.runner import MEASURED
from kkl.reproduce.scoring.columns import COLUMNS


def test_the_schema_has_all_that_a_run_records():
    assert set(MEASURED) <= set(COLUMNS)
