import pytest
from workspace import Workspace


@pytest.fixture
def user(tmp_path, monkeypatch):
    """The toy experiment's directory, as the working directory."""
    workspace = Workspace.create(tmp_path)
    monkeypatch.chdir(workspace.path)
    return workspace


@pytest.fixture
def unsaved_figures(monkeypatch):
    """Reports build their figures, and write empty files for them: rendering takes most time."""
    for renderer in ("page._png", "page._pdf", "animation._encode"):
        monkeypatch.setattr(f"kkl.reproduce.drawing.{renderer}", lambda _: b"")
    monkeypatch.setattr("kkl.reproduce.drawing.animation._MOST_FRAMES", 2)
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")  # Workers would have none of this.
