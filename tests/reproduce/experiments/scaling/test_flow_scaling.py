import numpy as np
import pandas as pd


def test_flow_scaling_scores_every_method_at_every_alpha(run):
    sizes = ["n=[12,48]", "alpha=[0.01,0.1]", "seeds=2", "budget.evaluations=20"]
    rows = run("flow_scaling", "problem=mixture", "score_alphas=[0.01,0.1]", *sizes)
    assert rows.groupby("method").size().to_dict() == {
        "kkl": 16,
        "mmd": 8,
        "svgd": 8,
        "true_sample": 8,
    }
    assert rows["kkl"].between(0, -np.log(rows["score_alpha"])).all()
    floor = rows[rows["method"] == "true_sample"]
    slope = np.polyfit(np.log(floor["n"]), np.log(floor["w2"]), 1)[0]
    table = pd.read_csv("out/flow_scaling/summary.csv", index_col="method")
    assert len(table) == 5
    assert table.loc["True sample", "rate of W₂"].startswith(f"{slope:.2f}".replace("-", "−"))
