"""Which edits make a cell run again."""

import os
import sys

import pytest
from source_tree import ROOT, imports

from kkl.reproduce.engine import fingerprint as fingerprints
from kkl.reproduce.user_code import modules

FILES = {
    "research/__init__.py": "",
    "research/loss.py": "import numpy\nfrom .parts import a\n\ndef f():\n    import late_helper\n",
    "research/parts/a.py": "from research import b\n",
    "research/b.py": "import research.loss\n",
    "research/plots.py": "from research import loss\n",
    "late_helper.py": "",
}


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True, parents=True)
        (folder / name).write_text(text)


def fingerprint(*folders):
    with modules.importable(folders):
        return fingerprints.fingerprint(["research.loss.f"])


def edit_toy(user, old, new):
    module = user.path / "toy_experiment.py"
    assert old in module.read_text()
    module.write_text(module.read_text().replace(old, new))
    return module


@pytest.mark.parametrize("edited", FILES)
def test_an_edit_counts_if_the_cell_can_reach_it(tmp_path, edited):
    write(tmp_path, FILES)
    before = fingerprint(tmp_path)
    write(tmp_path, {edited: FILES[edited] + "CHANGED = 1\n"})
    assert (fingerprint(tmp_path) == before) == (edited == "research/plots.py")


def test_another_build_of_a_library_counts(tmp_path, monkeypatch):
    write(tmp_path, FILES)
    before, real = fingerprint(tmp_path), fingerprints._library
    monkeypatch.setattr(fingerprints, "_library", lambda top: real(top) + top)
    assert fingerprint(tmp_path) != before


def test_a_library_installed_into_any_folder_is_not_read_as_the_users_code(tmp_path):
    write(tmp_path / "own", {"research/loss.py": "import vendored\n"})
    installed = {
        "vendored/__init__.py": "print 'not even Python 3'\n",
        "vendored-1.0.dist-info/METADATA": "Name: vendored\nVersion: 1.0\n",
        "vendored-1.0.dist-info/RECORD": "vendored/__init__.py,,\n",
    }
    write(tmp_path / "target", installed)
    with modules.importable([tmp_path / "own", tmp_path / "target"]):
        reached, libraries = modules.reach(["research.loss.f"])
    assert ([module.name for module in reached], libraries) == (["research.loss"], ["vendored"])


def test_our_own_code_counts_whole_but_for_the_drawing_which_no_cell_imports():
    files = {file.resolve() for file in fingerprints.computing_files()}
    assert {
        ROOT / "kkl/kernels/built_in.py",
        ROOT / "baselines/mmd.py",
        ROOT / "reproduce/store.py",
    } <= files
    assert ROOT / "reproduce/drawing/style.py" not in files
    commands = {"cli.py", "execute.py", "plan.py", "outcome.py"}
    for file in files:
        drawing = [name for name in imports(file) if fingerprints.DRAWING & {*name.split(".")}]
        assert file.name in commands or "own_data" in file.parts or not drawing, file


@pytest.mark.parametrize("jobs", [1, 2])
def test_an_edit_between_two_commands_of_one_process_counts_whatever_its_size_and_time(user, jobs):
    path_before = list(sys.path)
    user.run(f"jobs={jobs}")
    before, times = user.results().rows["value"], (user.path / "toy_experiment.py").stat()
    os.utime(edit_toy(user, "GAIN = 1", "GAIN = 3"), ns=(times.st_atime_ns, times.st_mtime_ns))
    user.run(f"jobs={jobs}")
    assert user.results().rows["value"].tolist() == pytest.approx(3 * before)
    assert sys.path == path_before
    assert "toy_experiment" not in sys.modules


@pytest.mark.parametrize(
    ("definition", "use"),
    [
        ("GAIN = float(Path('gain.py').read_text()[-1])", "GAIN"),
        ("gain = lambda: np.loadtxt('gain.py', delimiter='=', usecols=1)", "gain()"),
        (
            "import functools; gain = functools.cache(lambda: open('gain.py').read())",
            "int(gain()[-1])",
        ),
        ("import importlib", "importlib.import_module('gain').GAIN"),
    ],
    ids=["on import", "through a library", "kept between cells", "by importlib"],
)
def test_a_file_that_the_users_code_opens_counts(user, definition, use):
    edit_toy(user, "GAIN = 1", definition)
    edit_toy(user, "GAIN * method", f"{use} * method")
    values = []
    for gain in (1, 1, 3):
        (user.path / "gain.py").write_text(f"GAIN={gain}")
        assert user.run() == 0
        values.append(user.results().rows["value"])
    assert len(user.journal()) == 8
    assert values[2].tolist() == pytest.approx(3 * values[0])


@pytest.mark.parametrize("files", ["Path('data').glob('*.txt')", "os.scandir('data')"])
def test_a_new_file_in_a_folder_that_the_users_code_lists_counts(user, files):
    edit_toy(user, "GAIN * method", f"sum(int(Path(f).read_text()) for f in {files}) * method")
    values = []
    for name in ("data/a.txt", "notes.txt", "data/b.txt"):
        write(user.path, {name: "1"})
        assert user.run() == 0
        values.append(user.results().rows["value"])
    assert len(user.journal()) == 8
    assert values[2].tolist() == pytest.approx(2 * values[0])


def test_a_module_edited_before_its_late_import_fails_the_cell(user, capsys):
    write(user.path, {"late.py": "GAIN = 1\n"})
    edit_toy(
        user, "    offset =", "    os.system('echo GAIN=2 >late.py')\n    import late\n    offset ="
    )
    assert user.run() == 1
    assert "changed after the command began" in capsys.readouterr().err
