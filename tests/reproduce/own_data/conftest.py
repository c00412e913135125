import json

import numpy as np
import pytest

from kkl.reproduce.cli import main


@pytest.fixture
def compare(tmp_path, capsys):
    """What `kkl compare format=json` prints for two arrays."""

    def compare(x, y, *overrides):
        paths = [str(tmp_path / name) for name in ("a é [1].npy", "b=2.npy")]
        np.save(paths[0], x)
        np.save(paths[1], y)
        assert main(["compare", *paths, "format=json", *overrides]) == 0
        return json.loads(capsys.readouterr().out)

    return compare
