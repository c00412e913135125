import numpy as np
import pandas as pd
import pytest
from scipy import stats

from kkl.reproduce.experiments.flows.report.statistics import (
    median_interval,
    rank,
    seeds_needed,
    supported_digits,
)


def scores(levels, seeds, noise=0.02, seed=0):
    """Methods at these levels, on seeds that differ far more than the methods do."""
    rng = np.random.default_rng(seed)
    shared = rng.lognormal(0, 1, seeds)
    return {
        k: pd.Series(level * shared * rng.lognormal(0, noise, seeds)).sample(frac=1, random_state=k)
        for k, level in enumerate(levels)
    }


def test_pairing_by_seed_separates_thirteen_methods_into_their_groups():
    levels = [1.3] * 4 + [1] * 3 + [9] * 6
    groups = rank(scores(levels, seeds_needed(13))).groups
    assert [groups[k] for k in range(13)] == [2] * 4 + [1] * 3 + [3] * 6


def test_too_few_seeds_give_no_rank_at_all():
    assert rank(scores([1, 10, 100], seeds_needed(3) - 1)).groups == {}


def test_equal_methods_are_seldom_split_however_many_pairs_there_are():
    trials = [rank(scores([1] * 5, 14, noise=1, seed=seed)).beats for seed in range(40)]
    # Without the correction, a third of the trials would find a difference.
    assert sum(map(bool, trials)) <= 4


@pytest.mark.parametrize(("ratio", "group"), [(1.0, 1), (1.005, 1), (1.02, 2), (np.inf, 2)])
def test_a_steady_difference_counts_only_beyond_the_margin(ratio, group):
    assert rank(scores([1, ratio], 10, noise=0)).groups == {0: 1, 1: group}


def test_one_wild_seed_does_not_hide_a_steady_loss():
    both = scores([1, 1.2], 10)
    both[1][3] *= 1000
    assert rank(both).beats == {(0, 1)}


@pytest.mark.parametrize("count", [6, 20, 51])
def test_the_medians_interval_is_scipys(count):
    values = np.random.default_rng(0).lognormal(size=count)
    assert median_interval(values) == tuple(stats.quantile_test(values).confidence_interval())


def test_five_seeds_give_no_interval():
    assert np.isnan(median_interval(np.arange(5.0))).all()


@pytest.mark.parametrize(("noise", "digits"), [(0, 3), (0.01, 3), (1, 2), (10, 1)])
def test_digits_end_where_the_seeds_begin_to_disagree(noise, digits):
    assert supported_digits(5 + noise * np.linspace(-1, 1, 11)) == digits
