import pytest
import torch
from threadpoolctl import threadpool_info, threadpool_limits

from kkl.low_rank import limits
from kkl.numerics import linalg, memory


@pytest.mark.parametrize(("size", "expected"), [(32_766, "evd"), (32_767, "evr")])
def test_a_workspace_beyond_32_bits_is_never_asked_for(size, expected, monkeypatch):
    drivers = []
    monkeypatch.setattr(linalg, "eigh", lambda a, driver, **_: drivers.append(driver) or (a[0], a))
    linalg.spectrum(torch.zeros(1, 1, dtype=torch.float64).expand(size, size))
    assert drivers == [expected]


def test_no_matrix_has_more_entries_than_32_bits_count(monkeypatch):
    for module in limits, memory:
        monkeypatch.setattr(module, "available_memory", lambda device: 10**15)
    cpu = torch.device("cpu")
    assert limits.rank_limit(46_340, cpu) == 46_340
    assert limits.rank_limit(46_341, cpu) == limits.MAX_RANK


def test_a_symmetric_product_in_bands_is_the_plain_one():
    left = torch.randn(2, 301, 200, dtype=torch.float64, generator=torch.Generator().manual_seed(0))
    torch.testing.assert_close(linalg.symmetric_product(left, left), left @ left.mT)


def test_a_pivoted_factor_wakes_no_blas_threads_and_leaves_their_number_as_it_was(monkeypatch):
    def counts():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    seen, real = [], linalg.lapack.dpstrf
    monkeypatch.setattr(
        linalg.lapack,
        "dpstrf",
        lambda *given, **named: seen.append(counts()) or real(*given, **named),
    )
    linalg._blas.cache_clear()  # Other tests may have loaded more libraries.
    with threadpool_limits(2, "blas"):
        before = counts()
        linalg.pivoted_cholesky(torch.eye(600, dtype=torch.float64), 1e-14)
        assert (seen, counts()) == ([{1}], before)
