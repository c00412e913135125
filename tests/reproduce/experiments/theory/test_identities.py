import pandas as pd
import pytest

from kkl.errors import InputError
from kkl.reproduce import Identities
from kkl.reproduce.experiments.theory import identities
from kkl.reproduce.experiments.theory.identities import CLOSED_FORM, GRADIENT, KERNELS, MONOTONE

ALPHAS = (0.001, 0.1, 0.9)


def failing(kernel="gaussian", dimension=2):
    rows = pd.DataFrame(identities.check_clouds(kernel, dimension, 0, ALPHAS, 8).rows)
    assert set(rows["verdict"]) <= {"holds", "violated"}
    return set(rows.loc[rows["verdict"] == "violated", "check"])


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("dimension", [1, 5])
def test_the_identities_hold(kernel, dimension):
    assert failing(kernel, dimension) == set()


@pytest.mark.parametrize(
    ("name", "spoil", "checks"),
    [
        ("textbook_kkl", lambda value: value + 1e-7, {CLOSED_FORM}),
        ("gram_gradient", lambda gradient: 1.01 * gradient, {GRADIENT}),
        ("gram_gradient", lambda gradient: 0 * gradient, {GRADIENT}),
        ("log_differences", lambda matrix: matrix.diag().diag(), {GRADIENT}),
        ("extended_kkl", lambda parts: [-parts[0]], {CLOSED_FORM, GRADIENT, MONOTONE}),
    ],
)
def test_a_wrong_formula_is_caught(name, spoil, checks, monkeypatch):
    right = getattr(identities, name)
    monkeypatch.setattr(identities, name, lambda *given, **named: spoil(right(*given, **named)))
    assert failing() == checks


@pytest.mark.parametrize(
    "bad", [{"kernels": ("periodic",)}, {"dimensions": ()}, {"alphas": (1e-9,)}, {"clouds": 0}]
)
def test_bad_settings_are_refused(bad):
    good = {"kernels": ("laplace",), "dimensions": (2,), "alphas": ALPHAS, "clouds": 1}
    with pytest.raises(InputError, match=next(iter(bad)).rstrip("s")):
        Identities(**(good | bad), most_points=5)


def test_the_table_counts_every_case(run):
    run("identities", "kernels=[laplace]", "dimensions=[2]", "most_points=4")
    table = pd.read_csv("out/identities/summary.csv")
    assert table["verdicts"].tolist() == ["holds: 8", "holds: 8", "holds: 6"]
