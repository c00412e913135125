"""Refusing work that cannot fit, before it allocates."""

from pathlib import Path

import psutil
import torch

from kkl.errors import InputError

_NEGLIGIBLE_BYTES = 64 * 2**20
_CGROUPS = Path("/sys/fs/cgroup")


def available_memory(device: torch.device) -> int:
    """The bytes that this process can still allocate on `device`."""
    if device.type == "cuda":
        cached = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
        return torch.cuda.mem_get_info(device)[0] + cached
    room = [psutil.virtual_memory().available]
    if psutil.LINUX:
        process = psutil.Process()
        used = process.memory_info()
        for cap, spent in ((psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.data)):
            if (limit := process.rlimit(cap)[0]) != psutil.RLIM_INFINITY:
                room.append(limit - spent)
        room += [limit - used.rss for limit in _cgroup_limits()]
    return max(0, int(min(room)))


def _cgroup_limits() -> list[int]:
    """The caps that a container or a Slurm job puts on this process."""
    files = []
    for line in Path("/proc/self/cgroup").read_text().splitlines():
        _, controllers, group = line.split(":", 2)
        if controllers in ("", "memory"):
            name = "memory.limit_in_bytes" if controllers else "memory.max"
            leaf = Path(group.lstrip("/"))
            files += [_CGROUPS / controllers / level / name for level in (leaf, *leaf.parents)]
    limits = [file.read_text().strip() for file in files if file.exists()]
    return [int(limit) for limit in limits if limit != "max"]


def fits(n_bytes: float, device: torch.device) -> bool:
    return n_bytes <= _NEGLIGIBLE_BYTES or n_bytes <= available_memory(device)


def require_memory(n_bytes: float, device: torch.device, what: str, remedy: str) -> None:
    """Raise `InputError` unless `what`, which needs `n_bytes`, fits on `device`."""
    if not fits(n_bytes, device):
        raise InputError(
            f"{what} needs about {n_bytes / 1e9:,.1f} GB, and "
            f"{available_memory(device) / 1e9:,.1f} GB are free on {device}. {remedy}"
        )
