import copy
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from kkl.reproduce import store
from kkl.reproduce.drawing.latex import escape_latex
from kkl.reproduce.reports.answers.claims import CLAIMS, claims, judge
from kkl.reproduce.reports.build import report

# Words of a claim, the rows to spoil, their new values, and the verdict that follows.
WRONG = [
    ("equals the definition", "check == 'closed form' and seed == 0", {"measured": 1}, "fails"),
    ("equals the definition", "check == 'closed form'", {"measured": np.nan}, "fails"),
    ("gradient", "check == 'gradient' and seed == 0", {"measured": 1}, "fails"),
    ("gradient", "check == 'gradient' and seed < 2", {"verdict": "undecided"}, "undecided"),
    ("monotone", "check == 'monotone' and seed == 0", {"measured": 1}, "fails"),
    ("bound in α", "alpha == 0.1", {"measured": 1}, "fails"),
    ("bound in α", "alpha > 0", {"verdict": "vacuous"}, "undecided"),
    ("bound in α", "alpha > 0", {"bound_factor": 0.1, "measured": 1}, "not run"),
    ("bound in n", "alpha == 0.1", {"bound": 1e-4}, "fails"),
    ("bound in n", "alpha > 0", {"verdict": "not applicable"}, "undecided"),
    ("bound in n", "alpha > 0", {"bound_name": "my.bound"}, "not run"),
    ("concentrates", "alpha == 0.1", {"population": 9}, "partly"),
    ("concentrates", "alpha > 0", {"population": 9}, "fails"),
    ("concentrates", "n == 1000 and seed == 0", {"value": np.nan}, "undecided"),
    ("MMD, as published", "method == 'mmd'", {"w2_fitted": 0.01}, "fails"),
    ("MMD, as published", "method == 'kkl' and alpha == 0.1", {"status": "diverged"}, "partly"),
    ("KALE, as published", "method == 'kale'", {"w2_fitted": 0.01}, "fails"),
    ("KALE, as published", "method == 'kale'", {"w2_fitted": 0.021}, "undecided"),
    ("still ends closer than MMD", "method == 'mmd'", {"w2": 0.01}, "fails"),
    (
        "still ends closer than MMD",
        "method == 'kkl' and seed < 2",
        {"status": "diverged"},
        "undecided",
    ),
    ("still ends closer than KALE", "method == 'kale'", {"w2": 0.01}, "fails"),
    ("still ends closer than KALE", "method == 'kale'", {"tuned": False}, "undecided"),
    ("shape", "method == 'kkl' and step > 0", {"w2_fitted": 2}, "fails"),
    ("shape", "method == 'kale'", {"w2_fitted": 0.01}, "partly"),
    ("intermediate α", "alpha == 0.1", {"w1_fitted": 2}, "fails"),
    ("intermediate α", "alpha == 0.5", {"w1_fitted": 0.1}, "partly"),
    ("dimensions", "dimension == 20 and step > 0", {"objective": 1e-5}, "partly"),
    ("dimensions", "dimension == 20", {"status": "diverged"}, "partly"),
    ("dimensions", "step > 0", {"objective": 1}, "fails"),
]


def named(words):
    (claim,) = (claim for claim in CLAIMS if words in claim.text)
    return claim


def changed(stored, claim, change):
    return stored | {name: change(stored[name]) for name in claim.experiments}


def with_rows(change):
    return lambda results: replace(results, rows=change(results.rows))


def test_every_claim_holds_on_good_rows_and_has_wrong_ones_that_contradict_it(world):
    table = claims(world())
    assert set(table["verdict"]) == {"holds"}
    assert "U+" not in escape_latex(table.to_csv()), "LaTeX cannot set a character"
    assert {named(words) for words, *_, verdict in WRONG if verdict == "fails"} == set(CLAIMS)


@pytest.mark.parametrize(("words", "where", "values", "verdict"), WRONG)
def test_wrong_rows_change_the_verdict(words, where, values, verdict, world):
    stored, claim = world(), named(words)
    for rows in (stored[name].rows for name in claim.experiments):
        rows.loc[rows.eval(where), list(values)] = list(values.values())
    assert judge(claim, stored).verdict == verdict


@pytest.mark.parametrize("claim", CLAIMS, ids=lambda claim: claim.text)
def test_failed_cells_overrides_and_missing_results_leave_no_claim_holding(claim, world):
    failure = pd.DataFrame([{"status": "failed", "cell": "lost"}])

    def overridden(results):
        return replace(results, provenance=results.provenance | {"command": "kkl run alpha=0.3"})

    one_failed = with_rows(lambda rows: pd.concat([rows, failure], ignore_index=True))
    for change in (one_failed, with_rows(lambda _: failure)):
        verdict, evidence = judge(claim, changed(world(), claim, change))
        assert (verdict, evidence[:12]) == ("undecided", "Failed cells")
    assert judge(claim, changed(world(), claim, overridden)).verdict == "not run"
    assert judge(claim, {}).verdict == "not run"


def test_a_counter_example_stands_beside_a_failed_cell(world):
    stored = world()
    stored["alpha_bound"].rows[["status", "measured"]] = [["failed", np.nan], ["", 1], ["", 0]]
    assert judge(named("bound in α"), stored).verdict == "fails"


@pytest.mark.parametrize(
    "words", ["concentrates", "still ends closer than MMD", "shape", "dimensions"]
)
def test_three_seeds_decide_nothing(words, world):
    stored = changed(world(), named(words), with_rows(lambda rows: rows.query("seed < 3")))
    assert judge(named(words), stored).verdict == "undecided"


def test_runs_that_share_their_laws_count_once(world):
    claim = named("intermediate α")
    stored = changed(world(), claim, with_rows(lambda rows: rows.assign(draw=rows["seed"] // 2)))
    verdict, evidence = judge(claim, stored)
    assert (verdict, evidence.partition("(")[2]) == ("undecided", "3 draws, where a test takes 6)")


def test_an_edited_file_and_what_the_quick_scale_cuts_short_get_no_verdict(world):
    stored = world()
    edited = copy.deepcopy(stored["mixture_alphas"])
    edited.config["methods"]["kkl"]["optimiser"]["step_size"] = 50.0
    assert judge(named("intermediate α"), {"mixture_alphas": edited}).verdict == "not run"
    quick = claims(world("quick")).query("verdict == 'not run'")
    assert set(quick["experiment"]) == {"rings_as_published", "heart_to_spiral"}


def test_the_report_leads_with_the_claims_and_prints_one_screen(world, tmp_path, capsys):
    for name in ("identities", "alpha_bound"):
        store.save(world()[name], tmp_path)
    report(tmp_path)
    table, screen = pd.read_csv(tmp_path / "claims.csv"), capsys.readouterr().out
    assert table["verdict"].tolist() == ["holds"] * 4 + ["not run"] * (len(CLAIMS) - 4)
    assert "4 hold, 9 not run" in screen
    assert "The first" not in screen
    for page in ("index.html", "README.md"):
        text = (tmp_path / page).read_text(encoding="utf-8")
        marks = ["equals the definition", "our own bound", "paper reproduce?", "bounds hold?"]
        assert sorted(marks, key=text.index) == marks
    report(tmp_path, only=["identities"])
    screen = capsys.readouterr().out
    assert "The first" in screen
    assert screen.endswith(f"Report: {tmp_path / 'identities' / 'index.html'}\n")
