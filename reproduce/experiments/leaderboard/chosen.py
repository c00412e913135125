"""What a tuning tried and chose, from its rows."""

import numpy as np
import pandas as pd

from kkl.reproduce.scoring.columns import final_score, with_all_columns


def tried_settings(rows: pd.DataFrame) -> pd.DataFrame:
    """One row for each setting. An unusable one has an infinite `mean_w2`."""
    rows = with_all_columns(rows).query("status != 'skipped'")
    rows = rows.assign(mean_w2=final_score(rows["mean_w2"], rows["status"]))
    return rows.drop_duplicates(["problem", "method", "setting"])


def chosen_settings(rows: pd.DataFrame) -> pd.DataFrame:
    """The table tuned.csv: the best setting of each method on each problem."""
    trials = tried_settings(rows)
    unusable = np.isinf(trials["mean_w2"]).groupby([trials["problem"], trials["method"]])
    counted = trials.assign(tried=unusable.transform("size"), unusable=unusable.transform("sum"))
    columns = ["problem", "method", "setting", "mean_w2", "tried", "unusable", "version"]
    if trials["problem_version"].notna().any():
        columns.append("problem_version")
    if trials["ranked_by"].notna().any():  # Older rows do not say where their search ended.
        counted["edge"] = counted["edge"].astype(object).fillna("").replace("", "none")
        columns.insert(columns.index("version"), "edge")
    return counted.loc[counted["chosen"].eq(True), columns].rename(columns={"mean_w2": "W₂"})
