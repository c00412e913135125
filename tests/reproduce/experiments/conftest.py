import pytest

from kkl.reproduce import cli, load_rows


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(experiment, *settings):
        assert cli.main(["run", f"experiment={experiment}", "jobs=1", "out=out", *settings]) == 0
        return load_rows("out")

    return run
