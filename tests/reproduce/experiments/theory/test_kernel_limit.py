import math

import pandas as pd
import pytest

from kkl.reproduce.experiments.theory.kernel_limit import divergences


def test_kkl_follows_kl_where_mmd_vanishes_or_saturates():
    def values(distance, bandwidth):
        return [row["value"] for row in divergences(0.5, 1.5, distance, bandwidth, [0.001]).rows]

    exact, _, kl, mmd = values(2, 0.1)
    assert exact == pytest.approx(kl, rel=0.01)
    assert mmd < kl / 10
    exact, regularised, kl, mmd = values(30, 1)
    assert 0.8 * kl < exact < kl
    assert regularised == pytest.approx(math.log(1000))
    assert mmd == pytest.approx(2**-0.5 + 0.5)


def test_kernel_limit_tabulates_both_sweeps(run):
    run("kernel_limit", "bandwidths=[1.0,2.0]", "distances=[1.0,2.0]")
    by_bandwidth, by_distance = (
        pd.read_csv(f"out/kernel_limit/by_{name}.csv", index_col=0)
        for name in ("bandwidth", "distance")
    )
    assert list(by_bandwidth.loc[1.0]) == list(by_distance.loc[2.0])
