"""A user's directory in which to run the `kkl` command, in this process or in a real one."""

import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from kkl.reproduce import load
from kkl.reproduce.cli import main

TOY = Path(__file__).parent / "data" / "toy"
COMMAND = Path(sys.executable).with_name("kkl")
PATIENCE = 300  # Seconds. Only a broken test waits this long.


@dataclass(frozen=True)
class Workspace:
    path: Path

    @classmethod
    def create(cls, parent, template=TOY):
        """It has a space and an accent in its path, and files that could shadow ours."""
        path = shutil.copytree(template, parent / "mes expériences")
        (path / "baselines.py").write_text("raise SystemExit('the wrong baselines')\n")
        (path / "conf" / "config.yaml").write_text("learning_rate: 0.1\n")
        return cls(path)

    def run(self, *overrides):
        """The toy experiment, serially and in this process, which must be inside `path`."""
        return main(["run", "experiment=toy", "jobs=1", "draw=false", *overrides])

    @contextmanager
    def start(self, *arguments):
        """The installed command in a process group of its own, killed at the end of the block."""
        process = subprocess.Popen(
            [COMMAND, *arguments],
            cwd=self.path,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
            # A shell starts background jobs with Ctrl-C ignored, and children inherit that.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        with process:
            try:
                yield process
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)

    def complete(self, *arguments):
        with self.start(*arguments) as process:
            return finish(process)

    def results(self, folder="outputs/toy"):
        return load(self.path / folder)

    def journal(self):
        """(seed, process id) for each time that a toy cell was started."""
        path = self.path / "journal.txt"
        lines = path.read_text().splitlines() if path.exists() else []
        return [tuple(map(int, line.split())) for line in lines]


def finish(process):
    """The exit code and the output."""
    output, _ = process.communicate(timeout=PATIENCE)
    return process.returncode, output


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)
