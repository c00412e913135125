"""The check of `device=`, which every command takes."""

import torch

from kkl.errors import InputError, unknown


def require_device(device: object, present: bool) -> None:
    """Check a device's name and, if `present`, that this machine has it."""
    kind, colon, index = str(device).partition(":")
    if kind not in ("cpu", "cuda") or (colon and not index.isdecimal()):
        raise unknown("device", device, ["cpu", "cuda", "cuda:N"])
    if present and kind == "cuda" and int(index or 0) >= torch.cuda.device_count():
        raise InputError(
            f"device={device} needs that GPU, and torch sees {torch.cuda.device_count()} here"
        )
