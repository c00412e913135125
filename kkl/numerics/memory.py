"""Refusing work that cannot fit, before it allocates."""

from pathlib import Path

import psutil
import torch

from kkl.errors import InputError

_NEGLIGIBLE_BYTES = 64 * 2**20
_CGROUPS = Path("/sys/fs/cgroup")
_OWN_CGROUPS = Path("/proc/self/cgroup")
# By controller, which is "" in version 2: the files of the cap and the usage, and the prefix of
# the statistics that include subgroups.
_CGROUP_FILES = {
    "": ("memory.max", "memory.current", ""),
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
}
_CACHE_AGES = ("active", "inactive")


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
        room += _cgroup_rooms(used.rss)
    return max(0, int(min(room)))


def _cgroup_rooms(own_bytes: int) -> list[int]:
    """What is left under each cap of a container or Slurm job, which other workers share."""
    rooms = []
    for line in _read(_OWN_CGROUPS).splitlines():
        _, controller, group = line.split(":", 2)
        if controller not in _CGROUP_FILES:
            continue
        cap_file, usage_file, prefix = _CGROUP_FILES[controller]
        leaf = Path(group.lstrip("/"))
        for folder in (_CGROUPS / controller / level for level in (leaf, *leaf.parents)):
            if (cap := _read(folder / cap_file)).isdigit():
                counts = dict(row.split() for row in _read(folder / "memory.stat").splitlines())
                # The kernel drops cached files before it refuses an allocation.
                cached = sum(int(counts.get(f"{prefix}{age}_file", 0)) for age in _CACHE_AGES)
                rooms.append(int(cap) - int(_read(folder / usage_file) or own_bytes) + cached)
    return rooms


def _read(file: Path) -> str:
    return file.read_text().strip() if file.exists() else ""


def fits(n_bytes: float, device: torch.device) -> bool:
    return n_bytes <= _NEGLIGIBLE_BYTES or n_bytes <= available_memory(device)


def require_memory(n_bytes: float, device: torch.device, what: str, remedy: str) -> None:
    """Raise `InputError` unless `what`, which needs `n_bytes`, fits on `device`."""
    if not fits(n_bytes, device):
        raise InputError(
            f"{what} needs about {n_bytes / 1e9:,.1f} GB, and "
            f"{available_memory(device) / 1e9:,.1f} GB are free on {device}. {remedy}"
        )
