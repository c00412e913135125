"""What made a result: the code, the packages and the hardware. No paths and no host names."""

import functools
import importlib.metadata
import platform
import subprocess
from pathlib import Path
from typing import Any

import joblib
import psutil
import torch

PACKAGES = ("kkl", "torch", "numpy", "scipy", "POT", "pandas", "hydra-core")


@functools.cache
def software() -> dict[str, Any]:
    versions = {name: importlib.metadata.version(name) for name in PACKAGES}
    return {"commit": _commit(), "packages": {"python": platform.python_version(), **versions}}


def hardware() -> dict[str, Any]:
    """The machine that this process runs on, which under Slurm is not the command's."""
    gpu = torch.cuda.get_device_name() if torch.cuda.is_initialized() else None
    return _machine() | {"threads": torch.get_num_threads(), "gpu": gpu}


@functools.cache
def _machine() -> dict[str, Any]:
    # platform.processor() says only "x86_64", or nothing, on Linux.
    details = Path("/proc/cpuinfo")
    lines = details.read_text().splitlines() if details.exists() else []
    models = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return {
        "system": f"{platform.system()} {platform.machine()}",
        "cpu": next(models, None) or platform.processor(),
        "cores": joblib.cpu_count(),
        "memory_gb": round(psutil.virtual_memory().total / 1e9),
    }


def _commit() -> str | None:
    """The commit of kkl's own checkout, marked if its source has been edited since."""
    here = Path(__file__).resolve()

    def git(*arguments: str) -> str:
        command = ["git", "-C", str(here.parents[2]), *arguments]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()

    try:
        # An installed copy may lie inside the user's repository, whose commit is not ours.
        git("ls-files", "--error-unmatch", str(here))
        # The tables of tuned settings are results, which a run writes on its way.
        source = ("kkl", "baselines", "reproduce", "conf", ":!conf/*/tuned.csv")
        edited = git("status", "--porcelain", "--", *source)
        return git("rev-parse", "HEAD") + ("-edited" if edited else "")
    except (OSError, subprocess.CalledProcessError):
        return None
