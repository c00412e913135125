"""A worker: it walks a queue of cells and computes each one that nobody else has claimed.

Every worker gets the whole queue, so the load balances itself and torch is imported once each.
"""

import json
import os
import threading
import time
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from dataclasses import dataclass
from pathlib import Path

import filelock
import joblib
import torch
from submitit.core.utils import UncompletedJobError
from threadpoolctl import threadpool_limits

from kkl.errors import InputError
from kkl.reproduce.cells import Cell, Output
from kkl.reproduce.config.objects import build, locate
from kkl.reproduce.engine.cache import Cache, Call, Finished, to_json
from kkl.reproduce.engine.provenance import hardware
from kkl.reproduce.files import are_unchanged, write_atomically
from kkl.reproduce.user_code import modules as user_modules


@dataclass(frozen=True)
class Queue:
    """The folder through which a command and its workers talk, on any launcher."""

    folder: Path

    @property
    def _calls(self) -> Path:
        return self.folder / "calls.json"

    def open(self, calls: Mapping[str, Call]) -> None:
        for stage in ("started", "ended"):
            (self.folder / stage).mkdir(parents=True)
        listing = {key: vars(call) for key, call in calls.items()}
        write_atomically(self._calls, to_json(listing).encode())

    def close(self) -> None:
        """Tell the workers to take no further cell."""
        self._calls.unlink(missing_ok=True)

    def is_open(self) -> bool:
        return self._calls.exists()

    def calls(self) -> dict[str, Call]:
        return {key: Call(**call) for key, call in json.loads(self._calls.read_bytes()).items()}

    def start(self, key: str) -> None:
        (self.folder / "started" / key).touch()

    def end(self, key: str, failure: str = "") -> None:
        if failure:
            write_atomically(self.folder / "failed" / key, failure.encode(errors="replace"))
        (self.folder / "ended" / key).touch()

    def has_ended(self, key: str) -> bool:
        return (self.folder / "ended" / key).exists()

    def keys(self, stage: str) -> set[str]:
        """The cells that have "started", "ended" or "failed"."""
        return {path.name for path in (self.folder / stage).glob("[!.]*")}

    def failures(self) -> dict[str, str]:
        reasons = self.folder / "failed"
        return {key: (reasons / key).read_text(encoding="utf-8") for key in self.keys("failed")}


def work(
    queue: Queue, cache: Cache, directory: Path, import_path: list[str], command_pid: int
) -> None:
    """Work through `queue`, from the command's working directory and with its modules."""
    if not queue.is_open():
        return
    if os.getppid() == command_pid:
        threading.Thread(target=_exit_with_parent, args=(command_pid,), daemon=True).start()
    os.chdir(directory)
    # glibc hands freed memory back to the system until it has seen one large block freed, and
    # small problems then spend a third of their time on page faults. This one is never touched.
    torch.empty(30 * 2**20, dtype=torch.uint8, device="cpu")
    calls = queue.calls()
    with user_modules.importable(import_path):
        # Load all the code now, so that later edits cannot mix with it.
        for target in {target for call in calls.values() for target in call.targets()}:
            locate(target)
        with _threads(joblib.cpu_count() if any(call.alone for call in calls.values()) else 1):
            for key, call in calls.items():
                if not queue.is_open():
                    return
                if not queue.has_ended(key):
                    with suppress(filelock.Timeout), cache.lock(key).acquire(blocking=False):
                        _take(key, call, queue, cache)


def compute(cell: Cell) -> Output:
    """Run one cell in this process, as a worker would, without the cache."""
    with _threads(1):
        return _run(Call.of(cell)).output


def _take(key: str, call: Call, queue: Queue, cache: Cache) -> None:
    if queue.has_ended(key) or cache.load(key) is not None:
        queue.end(key)
        return
    queue.start(key)
    failure = ""
    with (
        cache.log(key).open("w", buffering=1, encoding="utf-8", errors="replace") as log,
        redirect_stdout(log),
        redirect_stderr(log),
    ):
        try:
            cache.save(key, _run_unchanged(key, call))
        except (Exception, SystemExit) as error:
            if _is_eviction(error):
                raise
            traceback.print_exc()
            kind = "" if isinstance(error, InputError) else f"{type(error).__name__}: "
            failure = kind + " ".join(str(error).split())
    queue.end(key, failure)


def _is_eviction(error: BaseException) -> bool:
    """submitit raises these inside whatever is running when a job is pre-empted or out of time."""
    in_job = "SUBMITIT_EXECUTOR" in os.environ
    return in_job and isinstance(error, SystemExit | UncompletedJobError)


def _run(call: Call) -> Finished:
    function, arguments = locate(call.function), build(call.arguments)
    cpu, wall = _cpu_seconds(), time.perf_counter()
    output = function(**arguments)
    if not isinstance(output, Output):
        raise InputError(f"{call.function} must return an Output, got {type(output).__name__}")
    cpu, wall = _cpu_seconds() - cpu, time.perf_counter() - wall
    opened = user_modules.opened_files(call.targets())
    return Finished(output, cpu, wall, hardware(), opened)


def _cpu_seconds() -> float:
    """Of this process and the children that it has waited for, as the benchmark's are."""
    spent = os.times()
    return time.process_time() + spent.children_user + spent.children_system


def _run_unchanged(key: str, call: Call) -> Finished:
    """The cell's result, unless its code or files are not those for which the key was made."""
    if call.key() == key:
        finished = _run(call)
        if call.key() == key and are_unchanged(finished.opened):
            return finished
    raise InputError("the code or an input file changed after the command began; run it again")


@contextmanager
def _threads(count: int) -> Iterator[None]:
    # torch's setting does not reach the pools of NumPy and SciPy.
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        with threadpool_limits(count):
            yield
    finally:
        torch.set_num_threads(before)


def _exit_with_parent(parent_pid: int) -> None:
    """After `kill -9` of the command, joblib's workers would stay on as orphans."""
    while os.getppid() == parent_pid:
        time.sleep(0.5)
    os._exit(1)
