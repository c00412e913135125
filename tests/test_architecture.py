"""Imports run one way, reproduce → baselines → kkl, and the wheel misses no package."""

import re
import subprocess
import sys
import tomllib
from collections import Counter

import pytest
from source_tree import ROOT, imports, module_name, source_files

HARNESS_LIBRARIES = ("hydra", "omegaconf", "pandas", "matplotlib", "seaborn", "kkl.reproduce")


def importers(folder, libraries):
    files = source_files(folder)
    prefixes = tuple(f"{library}." for library in libraries)
    return [f.name for f in files if any(f"{name}.".startswith(prefixes) for name in imports(f))]


@pytest.mark.parametrize(
    ("folder", "forbidden"),
    [("kkl", (*HARNESS_LIBRARIES, "ot", "kkl.baselines")), ("baselines", HARNESS_LIBRARIES)],
)
def test_imports_run_one_way(folder, forbidden):
    # A `Flow` loads pandas and matplotlib when it is asked for a table or a figure.
    on_demand = {"matplotlib", "pandas"} if folder == "kkl" else set()
    assert importers(folder, set(forbidden) - on_demand) == []
    assert importers(folder, on_demand) == (["drawing.py", "outcome.py"] if on_demand else [])


def test_one_folder_talks_to_hydra_through_its_public_names():
    assert importers("reproduce", ["hydra", "omegaconf"]) == importers(
        "reproduce/config", ["hydra"]
    )
    assert importers("reproduce", ["hydra._internal"]) == []


def test_reports_read_stored_results_and_compose_no_config():
    files = {module_name(file): file for file in source_files("reproduce")}
    reports = {name for name in files if {"drawing", "report", "reports"} & set(name.split("."))}
    reached, ahead = set(), set(reports)
    while ahead:
        reached |= ahead
        imported = {name for module in ahead for name in imports(files[module])}
        ahead = (imported | {name.rpartition(".")[0] for name in imported}) & files.keys() - reached
        # Only the import of a user's own report goes through this one.
        ahead.discard("kkl.reproduce.config.objects")
    assert "kkl.reproduce.experiments.paper.ledger" in reached
    assert not reached & {f"kkl.reproduce.config.{name}" for name in ("composition", "experiment")}
    libraries = {name.split(".")[0] for module in reached for name in imports(files[module])}
    assert not libraries & {"hydra", "omegaconf"}


def test_the_library_loads_nothing_of_the_harness():
    code = "import sys, kkl; [getattr(kkl, n) for n in kkl.__all__ if n != 'reproduce']"
    code += "; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "kkl.kernel_kl" in loaded
    assert not {*HARNESS_LIBRARIES, "ot"} & set(loaded)


def test_every_package_is_listed_for_the_wheel():
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
    found = {module_name(file.parent) for file in source_files()}
    assert found == set(settings["tool"]["setuptools"]["packages"])


def test_the_declared_dependencies_are_those_imported():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    extras = project["optional-dependencies"]
    lines = [*project["dependencies"], *extras["benchmark"], *extras["power"]]
    declared = {re.split("[<>=]", line)[0].lower() for line in lines}
    tops = {name.split(".")[0] for file in source_files() for name in imports(file)}
    distributions = {"PIL": "pillow", "hydra": "hydra-core", "ot": "pot", "yaml": "pyyaml"}
    distributions["sklearn"] = "scikit-learn"
    imported = {
        distributions.get(top, top).replace("_", "-")
        for top in tops - sys.stdlib_module_names - {"kkl"}
    }
    # Hydra loads its launchers, and GeomLoss its back end.
    loaded = {"hydra-joblib-launcher", "hydra-submitit-launcher", "pykeops"}
    assert declared == imported | loaded


def test_the_diagram_of_the_architecture_shows_every_folder():
    page = (ROOT / "docs/maintain/architecture.md").read_text(encoding="utf-8")
    (diagram,) = re.findall(r"^```text\n(.*?)^```", page, re.M | re.S)
    shown, parents = set(), []
    for indent, name in re.findall(r"^( *)(\w+)/", diagram, re.M):
        parents[len(indent) // 2 :] = [name]
        shown.add("/".join(parents))
    folders = {file.parent.relative_to(ROOT) for file in source_files()}
    assert shown == {folder.as_posix() for folder in folders if folder.name != "report"}


def test_no_two_public_classes_or_aliases_share_a_name():
    definition = re.compile(r"^(?:class )?([A-Z][a-z]\w*)(?:[(:]| =)", re.M)
    texts = (file.read_text(encoding="utf-8") for file in source_files())
    names = Counter(name for text in texts for name in set(definition.findall(text)))
    assert [name for name, count in names.items() if count > 1] == []
