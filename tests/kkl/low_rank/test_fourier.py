import subprocess
import sys

import numpy as np
import pytest
import torch

from kkl.low_rank import fourier


def test_chunks_give_the_direct_sums_and_the_same_bits_on_any_number_of_threads(monkeypatch):
    monkeypatch.setattr(fourier, "_CHUNK", 1)
    rng = np.random.default_rng(0)
    points, weights = torch.tensor(1e3 + rng.random((9000, 2))), torch.tensor(rng.random(9000))
    box = fourier.FourierBox.around(points, [2.0, 2.0], 0.5, 8.2)

    def sums(threads):
        monkeypatch.setattr(torch, "get_num_threads", lambda: threads)
        return box.series(box.masses * box.transform(points, weights).conj(), points, True, True)

    gradient, values = sums(1)
    differences = (points[::500, None] - points) / 0.5
    terms = (-differences.square().sum(2) / 2).exp() * weights
    torch.testing.assert_close(values[::500], terms.sum(1), rtol=1e-12, atol=0)
    pulls = -(terms[:, :, None] * differences).sum(1) / 0.5
    torch.testing.assert_close(gradient[::500], pulls, rtol=0, atol=1e-9)
    assert all(map(torch.equal, sums(3), (gradient, values)))


def test_finufft_loads_only_when_it_is_used():
    code = "import sys, kkl; kkl.KKL()([0], [1]); print('finufft' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


def test_a_wide_box_is_transformed_in_silence(capfd):
    points = torch.tensor(np.random.default_rng(0).uniform(0, 2000, (50, 1)))
    box = fourier.FourierBox.around(points, [2000.0], 1.0, 8.2)
    transform = box.transform(points, torch.ones(50, dtype=torch.float64))
    _, values = box.series(box.masses * transform.conj(), points, False, True)
    expected = (-(points - points.T).square() / 2).exp().sum(1)
    torch.testing.assert_close(values, expected, rtol=0, atol=1e-11)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("dimension", [1, 2])
def test_the_direct_sums_of_a_gpu_are_the_fast_ones(dimension, monkeypatch):
    monkeypatch.setattr(fourier, "_DIRECT_ENTRIES", 1000)
    rng = np.random.default_rng(0)
    points, weights = torch.tensor(rng.random((90, dimension))), torch.tensor(rng.random(90))
    box = fourier.FourierBox.around(points, [3.0, 5.0][:dimension], 0.5, 7.5)
    transform = box.transform(points, weights)
    direct = box._direct_transform(points, weights, box.shape())
    torch.testing.assert_close(direct, transform, rtol=0, atol=1e-11)
    grids = [box.masses * transform, box.masses + 0j]
    expected = box._fast_series(grids, points)
    torch.testing.assert_close(box._direct_series(grids, points), expected, rtol=0, atol=1e-11)
