"""Nothing of the user's is overwritten or leaked, and good results outlive worse ones."""

import pytest

from kkl.reproduce import store


@pytest.mark.parametrize("name", store.FILES)
def test_a_users_file_with_one_of_our_names_is_kept(user, capsys, name):
    (user.path / "toy").mkdir()
    (user.path / "toy" / name).write_text("mine")
    assert user.run("out=.", "replace=true") == 2
    assert name in capsys.readouterr().err
    assert (user.path / "toy" / name).read_text() == "mine"
    assert user.journal() == []


@pytest.mark.parametrize("name", store.FILES)
def test_our_own_damaged_file_is_restored(user, name):
    user.run()
    (user.path / "outputs/toy" / name).write_text("")
    assert user.run() == 0
    assert len(user.results().rows) == 4


@pytest.mark.parametrize("scale", ["quick", "paper"])
def test_much_smaller_results_replace_others_only_when_asked(user, capsys, scale):
    user.run(f"scale={scale}", "seeds=4", "out=kept")
    smaller = [f"scale={scale}", "seeds=1", "method=without", "out=kept"]
    assert user.run(*smaller) == 2
    assert "8 cells, and this run has 1" in capsys.readouterr().err
    assert len(user.results("kept/toy").rows) == 8
    assert user.run(*smaller, "replace=true") == 0
    assert len(user.results("kept/toy").rows) == 1


def test_in_outputs_the_larger_results_are_set_aside(user):
    assert [user.run(f"seeds={seeds}") for seeds in (4, 2, 1)] == [0, 0, 0]
    assert len(user.results().rows) == 2
    assert len(user.results("outputs/.replaced/toy").rows) == 8
    assert len(user.results("outputs/.replaced/toy_2").rows) == 4
    assert len(store.load_rows("outputs")) == 2


@pytest.mark.parametrize(
    ("overrides", "failing", "folder"),
    [([], [0, 1], "outputs/toy"), (["scale=paper", "out=results"], [0], "results/toy")],
)
def test_a_failed_rerun_leaves_the_good_results(user, capsys, overrides, failing, folder):
    user.run(*overrides)
    for seed in failing:
        (user.path / f"raise-{seed}").touch()
    assert user.run(*overrides, "level=1") == 1
    assert "keeps its earlier results" in capsys.readouterr().err
    assert user.results(folder).rows["value"].notna().all()


def test_stored_results_hold_no_absolute_path(user, tmp_path):
    files = [tmp_path / day / "offset.txt" for day in ("day 1", "day 2")]
    for offset, file in zip(("1", "no number"), files, strict=True):
        file.parent.mkdir()
        file.write_text(offset)
    with (user.path / "toy_experiment.py").open("a") as module:
        module.write(
            f"\nfloat = lambda text: int(text) if text == '1' else open('{tmp_path}/gone')\n"
        )
    assert user.run("-m", "data=" + ",".join(f"'{file}'" for file in files), "draw=true") == 1
    assert set(user.results().rows["data"]) == {"day 1/offset.txt", "day 2/offset.txt"}
    for file in (user.path / "outputs").rglob("*"):
        assert file.is_dir() or tmp_path.name.encode() not in file.read_bytes(), file


def test_a_reason_names_no_folder_with_a_space_in_it(user):
    with (user.path / "toy_experiment.py").open("a") as module:
        module.write("\nfloat = lambda text: open(Path.cwd() / 'gone.txt')\n")
    assert user.run("data=toy_experiment.py") == 1
    assert user.results().rows["reason"].str.endswith(": 'gone.txt'").all()
