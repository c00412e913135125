"""Handing cells to Hydra's launcher until each has finished or failed."""

import functools
import os
import shutil
import sys
import threading
import uuid
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import joblib

from kkl.errors import InputError, unknown
from kkl.reproduce.config import composition
from kkl.reproduce.config.command import Command
from kkl.reproduce.engine.cache import Cache, Call
from kkl.reproduce.engine.worker import Queue, work

SLURM_JOBS = 16


@dataclass(frozen=True)
class Launcher:
    """Hydra's launcher, as chosen by `command`, with the number of workers to give it."""

    command: Command
    jobs: int
    remote: bool

    @classmethod
    def choose(cls, command: Command, jobs: int | None) -> "Launcher":
        command.require_no_sweep()
        for key in command.keys:
            if not key.startswith(("hydra/launcher", "hydra.launcher")):
                raise unknown("key", key, ["hydra/launcher", "hydra.launcher.KEY"])
        settings = composition.launcher_settings(command)
        remote = "partition" in settings
        if "n_jobs" in settings:
            if jobs is not None:
                command = command.plus(f"hydra.launcher.n_jobs={jobs}")
            elif settings["n_jobs"] == 0:
                raise InputError("hydra.launcher.n_jobs must not be 0")
            usual = joblib.effective_n_jobs(settings["n_jobs"])
        else:
            usual = SLURM_JOBS if remote else joblib.cpu_count()
        return cls(command, jobs or usual, remote)

    def finish(
        self, calls: Mapping[str, Call], cache: Cache, on_progress: Callable[[set[str]], None]
    ) -> dict[str, str]:
        """Compute `calls` into the cache, and return the reason of each that failed.

        A worker may die without a word (out of memory, a time limit), and joblib then kills the
        others too. So a cell that was cut off twice runs by itself, and fails only if it dies then.
        """
        pending = dict(calls)
        failures: dict[str, str] = {}
        cut_off: Counter[str] = Counter()
        while pending:
            batch = _next_batch(pending, cut_off)
            queue = Queue(cache.root / "launches" / uuid.uuid4().hex[:12])
            crash = self._launch(batch, queue, cache, on_progress)
            ended = queue.keys("ended")
            for key in batch.keys() - ended:
                # Another command may be computing it: wait, then look.
                with cache.lock(key):
                    if cache.load(key) is not None:
                        ended.add(key)
            ended |= queue.keys("ended")
            failures |= queue.failures()
            interrupted = queue.keys("started") - ended
            cut_off.update(interrupted)
            if len(batch) == 1 and interrupted:
                reason = f"its worker died, perhaps out of memory or time ({_summary(crash)})"
                failures |= dict.fromkeys(interrupted, reason)
                ended |= interrupted
            if crash is None:
                shutil.rmtree(queue.folder, ignore_errors=True)
            elif not ended and not interrupted:
                raise InputError(
                    f"the launcher ran no cell: {_summary(crash)}. Its logs are in {queue.folder}"
                ) from crash
            on_progress(ended)
            pending = {key: call for key, call in pending.items() if key not in ended}
        return failures

    def _launch(
        self,
        batch: Mapping[str, Call],
        queue: Queue,
        cache: Cache,
        on_progress: Callable[[set[str]], None],
    ) -> Exception | None:
        alone = any(call.alone for call in batch.values())
        copies = 1 if alone else min(self.jobs, len(batch))
        job = functools.partial(work, queue, cache, Path.cwd(), list(sys.path), os.getpid())
        queue.open(batch)
        try:
            with _polling(lambda: on_progress(queue.keys("ended"))):
                composition.launch(job, copies, self.command, queue.folder)
        except Exception as crash:
            return crash
        finally:
            queue.close()
        return None


def _next_batch(pending: Mapping[str, Call], cut_off: Counter[str]) -> dict[str, Call]:
    ordered = sorted(pending, key=lambda key: (pending[key].alone, -cut_off[key]))
    first = ordered[0]
    if cut_off[first] >= 2:
        return {first: pending[first]}
    return {key: pending[key] for key in ordered if pending[key].alone == pending[first].alone}


def _summary(crash: Exception | None) -> str:
    first_line = str(crash).strip().partition("\n")[0]
    return f"{type(crash).__name__}: {first_line.rstrip('.')}"


@contextmanager
def _polling(look: Callable[[], None]) -> Iterator[None]:
    stop = threading.Event()

    def poll() -> None:
        while not stop.wait(1):
            look()

    thread = threading.Thread(target=poll, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
