"""Which edits change the fingerprint of a cell's code."""

import importlib
import sys

import pytest

from kkl.reproduce.config.catalogue import options
from kkl.reproduce.config.composition import compose_experiment
from kkl.reproduce.engine import fingerprint as sources

FILES = {
    "research/__init__.py": "",
    "research/loss.py": "import numpy\nfrom .parts import a\n\ndef f():\n    import late_helper\n",
    "research/parts/a.py": "from research import b\n",
    "research/b.py": "import research.loss\n",
    "research/plots.py": "from research import loss\n",
    "late_helper.py": "",
}


def forget():
    """Start afresh, as the next command would."""
    for remembered in (sources.fingerprint, sources._examine, sources._find):
        remembered.cache_clear()
    sources._not_yet_loaded.clear()


def fingerprint():
    forget()
    return sources.fingerprint(frozenset(["research.loss.f"]))


@pytest.fixture
def project(tmp_path, monkeypatch):
    for name, text in FILES.items():
        (tmp_path / name).parent.mkdir(exist_ok=True, parents=True)
        (tmp_path / name).write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    yield tmp_path
    forget()
    for name in [name for name in sys.modules if name.startswith(("research", "late_helper"))]:
        del sys.modules[name]


@pytest.mark.parametrize("edited", FILES)
def test_an_edit_counts_if_the_cell_can_reach_it(project, edited):
    before = fingerprint()
    (project / edited).write_text(FILES[edited] + "CHANGED = 1\n")
    assert (fingerprint() == before) == (edited == "research/plots.py")


def test_another_build_of_a_library_counts(project, monkeypatch):
    before, real = fingerprint(), sources._library_digest
    monkeypatch.setattr(sources, "_library_digest", lambda top: real(top) + top)
    assert fingerprint() != before


def test_a_module_edited_before_its_late_import_is_noticed(project):
    fingerprint()
    (project / "late_helper.py").write_text("CHANGED = 1\n")
    assert sources.loaded_as_fingerprinted()
    importlib.import_module("late_helper")
    assert not sources.loaded_as_fingerprinted()


def test_experiments_reach_the_library_and_no_report(monkeypatch):
    reached, real = set(), sources._examine
    monkeypatch.setattr(sources, "_examine", lambda name: reached.add(name) or real(name))
    targets = {compose_experiment(name)["_target_"] for name in options("experiment")}
    sources.fingerprint.__wrapped__(frozenset([*targets, "kkl.KKL", "kkl.baselines.MMD"]))
    assert {"kkl.kernel_kl.solver", "kkl.kernels", "kkl.baselines.mmd", "torch", "ot"} <= reached
    assert not [name for name in reached if "reports" in name or name == "matplotlib"]
