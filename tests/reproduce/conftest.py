import pytest
from workspace import Workspace


@pytest.fixture
def user(tmp_path, monkeypatch):
    """The toy experiment's directory, as the working directory."""
    workspace = Workspace.create(tmp_path)
    monkeypatch.chdir(workspace.path)
    return workspace
