from dataclasses import replace

import pandas as pd

from kkl.reproduce.reports.answers.findings import findings


def found(name, results):
    return " ".join(findings({name: results})["finding"])


def test_the_findings_on_the_bounds_follow_the_rows(world):
    stored = world("quick")
    in_n, in_alpha = stored["sample_bound"], stored["alpha_bound"]
    assert "at least 100 times the error" in found("sample_bound", in_n)
    assert "is 0.5 times our exact law's (30 runs each)" in found("sample_bound", in_n)
    assert "at most 1.1 times the error, the paper's 100 times" in found("alpha_bound", in_alpha)
    in_n.rows.loc[0, "measured"] = in_alpha.rows.loc[2, "measured"] = 1
    assert "at least" not in found("sample_bound", in_n)
    assert "0.5 to 500 times" in found("sample_bound", in_n)
    assert found("alpha_bound", in_alpha) == "Our own bound in α is violated in 1 of 3 cases"


def test_the_findings_on_flows_follow_the_rows(world):
    seeds, board = (world()[name] for name in ("rings_seeds", "leaderboard"))
    assert "1 of 6 seeds stall" in found("rings_seeds", seeds)
    assert "annealed KKL on 1, annealed MMD on 1" in found("leaderboard", board)
    board.rows.loc[board.rows["method"] == "kkl_annealed", "w2"] = 0.5
    assert "annealed KKL on 0, annealed MMD on 1" in found("leaderboard", board)


def test_power_counts_wins_and_losses(world):
    rejections = {"blur": (18, 4), "outliers": (2, 19), "shifted_mean": (9, 10)}
    rows = pd.DataFrame(
        {"scenario": scenario, "method": method, "seed": seed, "rejected": float(seed < count)}
        for scenario, counts in rejections.items()
        for method, count in zip(("kkl", "mmd"), counts, strict=True)
        for seed in range(20)
    ).assign(study="main", n=100, dimension=2)
    power = replace(world()["leaderboard"], name="power", rows=rows)
    assert "on 1 of 3 differences, loses on 1 (blur: 90% against 20%)" in found("power", power)


def test_speed_counts_one_thread_against_the_textbook_alone(world):
    ours = [("a", 1, 0.5), ("a", 2, 9.0), ("b", 1, 20.0), ("c", 1, 99.0)]
    rows = pd.DataFrame(ours, columns=["case", "threads", "speedup"]).assign(ours=True)
    rivals = rows.assign(ours=False, speedup=1.0, contender=["textbook"] * 3 + ["keops_mmd"])
    rows = pd.concat([rows.assign(contender="kkl"), rivals], ignore_index=True)
    speed = replace(world()["leaderboard"], name="speed", rows=rows)
    assert "In 2 cases our KKL is 0.5 to 20 times as fast" in found("speed", speed)


def test_changed_quick_or_failed_results_give_no_finding(world):
    board = world()["leaderboard"]
    for change in ({"command": "kkl run n=5"}, {"scale": "quick"}):
        assert found("leaderboard", replace(board, provenance=board.provenance | change)) == ""
    board.rows.loc[0, "status"] = "failed"
    assert found("leaderboard", board) == ""
