"""One contender's time and memory, in a process of its own."""

import math
import re
import statistics
import time
from dataclasses import replace
from pathlib import Path

import psutil
import torch
from joblib.externals.loky import ProcessPoolExecutor
from threadpoolctl import threadpool_limits

from kkl.reproduce.cells import Row
from kkl.reproduce.experiments.speed.contenders import CONTENDERS, Job
from kkl.reproduce.experiments.speed.references import Answer
from kkl.reproduce.experiments.speed.task import Task

LEAST_REPEATS = 3
WARM_UP_POINTS = 300


def measure(name: str, task: Task, threads: list[int], seconds: float) -> tuple[Answer, list[Row]]:
    """The contender's answer, and its costs with each number of threads.

    In a new process, it neither inherits another's memory nor hides its own in what another freed.
    """
    pools = {f"{library}_NUM_THREADS": str(max(threads)) for library in ("OMP", "MKL", "OPENBLAS")}
    # The standard library's executor cannot start inside one of joblib's workers.
    with ProcessPoolExecutor(1, env=pools) as executor:
        answer, rows = executor.submit(_measure, name, task, threads, seconds).result()
    return answer, rows


def _measure(name: str, task: Task, threads: list[int], seconds: float) -> tuple[Answer, list[Row]]:
    contender = CONTENDERS[name]
    if contender.cpu_only:
        task = replace(task, device="cpu")
    on_gpu = task.device != "cpu"
    if on_gpu:
        torch.cuda.set_device(torch.device(task.device).index or 0)
    # A small problem loads the libraries, and has KeOps compile its formulas.
    contender.prepare(replace(task, n=min(task.n, WARM_UP_POINTS), m=min(task.m, WARM_UP_POINTS)))()
    # As in any program that has run for a while, glibc then stops returning freed work arrays to
    # the system. Otherwise page faults would be a third of a small problem's time.
    torch.empty(30 * 2**20, dtype=torch.uint8)
    before = psutil.Process().memory_info().rss
    job, rows = contender.prepare(task), []
    for count in threads:
        torch.set_num_threads(count)
        with threadpool_limits(count):
            answer, times = _repeat(job, seconds, on_gpu)
        peak = _peak_bytes()
        used = torch.cuda.max_memory_allocated() if on_gpu else max(peak - before, 0)
        rows.append(
            {
                "runs_on": task.device,
                "threads": count,
                "seconds": statistics.median(times),
                "fastest_seconds": min(times),
                "repeats": len(times),
                "memory_mb": used / 1e6,
                "process_mb": peak / 1e6,
            }
        )
    return answer, rows


def _repeat(job: Job, seconds: float, on_gpu: bool) -> tuple[Answer, list[float]]:
    times: list[float] = []
    end = time.perf_counter() + seconds
    while len(times) < LEAST_REPEATS or time.perf_counter() < end:
        if on_gpu:
            torch.cuda.synchronize()
        start = time.perf_counter()
        result = job()
        if on_gpu:
            torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    return Answer.of(lambda: result), times


def _peak_bytes() -> float:
    """This process's peak. `getrusage` would report its parent's if that was larger."""
    if not psutil.LINUX:
        return math.nan
    kilobytes = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]
    return 1024 * float(kilobytes)
