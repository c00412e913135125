"""Sweeps in real processes: launchers, Ctrl-C, kill -9, dying workers and two writers."""

import os
import signal

import pandas as pd
import psutil
import pytest
from workspace import Workspace, finish, wait_until

from kkl.reproduce import load

SWEEP = ("run", "-m", "experiment=toy", "alpha=0.1,0.2", "seeds=4", "draw=false")
CELLS = 12


@pytest.fixture
def user(tmp_path):
    return Workspace.create(tmp_path)


@pytest.fixture(scope="module")
def serial_rows(tmp_path_factory):
    user = Workspace.create(tmp_path_factory.mktemp("serial"))
    assert user.complete(*SWEEP, "jobs=1")[0] == 0
    return user.results().rows


def started(user, seed):
    return [pid for own, pid in user.journal() if own == seed]


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize("how", ["Ctrl-C", "kill -9"])
def test_an_interrupted_sweep_resumes_to_the_same_rows(user, serial_rows, how):
    (user.path / "wait-2").touch()
    with user.start(*SWEEP, "jobs=2") as process:
        wait_until(lambda: len(started(user, 2)) == 2)
        if how == "Ctrl-C":
            os.killpg(process.pid, signal.SIGINT)
            code, output = finish(process)
            assert (code, "Traceback" in output) == (130, False)
        else:
            process.kill()
        workers = set(started(user, 2))
        assert len(workers - {process.pid}) == 2
        wait_until(lambda: all(map(is_gone, workers)))
    assert not (user.path / "outputs/toy").exists()

    (user.path / "wait-2").unlink()
    code, output = user.complete(*SWEEP, "jobs=1")
    assert code == 0
    assert "8 of 12 cells to run, 4 cached" in output
    pd.testing.assert_frame_equal(user.results().rows, serial_rows)


def test_two_commands_share_the_work_and_leave_one_sound_folder(user, serial_rows):
    (user.path / "wait-0").touch()
    with user.start(*SWEEP, "jobs=1") as first, user.start(*SWEEP, "jobs=1") as second:
        wait_until(lambda: len(set(started(user, 0))) == 2)
        (user.path / "wait-0").unlink()
        assert finish(first)[0] == finish(second)[0] == 0
    assert len(user.journal()) == CELLS
    pd.testing.assert_frame_equal(user.results().rows, serial_rows)


@pytest.mark.parametrize("minutes", [60, 5], ids=["pre-empted", "out of time"])
def test_submitit_gives_the_serial_rows_although_a_job_is_evicted(user, serial_rows, minutes):
    # submitit takes Slurm's warning for a time-out in the last ten minutes of a job.
    launcher = ["hydra/launcher=submitit_local", f"hydra.launcher.timeout_min={minutes}", "jobs=1"]
    (user.path / "wait-2").touch()
    with user.start(*SWEEP, *launcher) as process:
        wait_until(lambda: started(user, 2))
        (evicted,) = started(user, 2)
        os.kill(evicted, signal.SIGUSR2)
        wait_until(lambda: is_gone(evicted))
        (user.path / "wait-2").unlink()
        code, output = finish(process)
    assert code == 0, output
    pd.testing.assert_frame_equal(user.results().rows, serial_rows)
    assert len(user.journal()) == CELLS + 1


def test_a_cell_that_kills_its_worker_fails_alone(user):
    (user.path / "die-0").touch()
    code, output = user.complete("run", "experiment=toy", "method=without", "jobs=2", "draw=false")
    assert code == 1
    assert "Failed cells: 1." in output
    assert "its worker died" in output
    rows = load(user.path / "outputs/toy").rows.set_index("seed")
    assert rows["value"].notna().to_dict() == {0: False, 1: True}
