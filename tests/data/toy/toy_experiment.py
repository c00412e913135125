"""An experiment that costs nothing. A file named raise-N, die-N or wait-N upsets seed N."""

import os
import signal
import time
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import numpy as np
import torch
from threadpoolctl import threadpool_info

from kkl.reproduce import Cell, Output, Spec

GAIN = 1


@dataclass(frozen=True)
class Method:
    kernel: object
    alpha: float = 1


def measure(method, seed, level, data, device):
    with Path("journal.txt").open("a") as journal:
        journal.write(f"{seed} {os.getpid()}\n")
    if Path(f"raise-{seed}").exists():
        raise ZeroDivisionError(f"seed {seed} [red]broke")
    if Path(f"die-{seed}").exists():
        os.kill(os.getpid(), signal.SIGKILL)
    while Path(f"wait-{seed}").exists():
        time.sleep(0.05)
    offset = float(Path(data).read_text()) if data else 0
    value = GAIN * method.alpha * np.random.default_rng(seed).normal() + level + offset
    row = {
        "value": value,
        "threads": max(torch.get_num_threads(), *(p["num_threads"] for p in threadpool_info())),
        "device": device,
        "verdict": "violated" if level < 0 else "holds",
    }
    return Output([row], {"draw": np.full(3, value)})


@dataclass(frozen=True)
class Toy:
    report: ClassVar[str] = "rows"

    methods: dict[str, Spec]
    alpha: float
    seeds: int
    level: float
    data: str | None
    device: str = "cpu"

    def cells(self):
        shared = {"level": self.level, "data": self.data, "device": self.device}
        for seed in range(self.seeds):
            for name, method in self.methods.items():
                labels = {"method": name, "alpha": method.get("alpha"), "seed": seed}
                yield Cell(measure, {"method": method, "seed": seed, **shared}, labels)

    def summarise(self, rows):
        return rows.assign(runs=rows.groupby("method")["seed"].transform("size"))


class TimedToy(Toy):
    alone: ClassVar[bool] = True
