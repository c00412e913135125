import pandas as pd
import pytest

pytest.importorskip("sklearn")


def test_a_debiased_generator_keeps_the_variance_that_kkl_loses(run):
    without_mmd = "~losses.mmd", "~losses.mmd_multiscale_and_debiased"
    run("generator", "batch_size=48", "steps=200", "step_size=0.02", *without_mmd)
    scores = pd.read_csv("out/generator/digits.csv", index_col="loss")
    variance, energy = scores["variance kept"], scores["energy distance"]
    assert variance["KKL"] < 0.6
    assert 0.85 < variance["KKL, debiased"] < 1.15
    assert variance["Shuffled pixels"] == pytest.approx(1)
    assert energy["Training images"] < energy["KKL, debiased"] < energy["Shuffled pixels"]
    least = pd.read_csv("out/generator/least.csv", index_col="loss")["d = 20"]
    assert least["KKL"] < least["KKL, debiased"] == 1
