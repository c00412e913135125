"""The keys that `kkl compare` and `kkl flow` share."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from kkl.errors import InputError, require_count
from kkl.reproduce.config.device import require_device
from kkl.reproduce.own_data.point_files import PointFile, idle_options, match_columns, read_points
from kkl.reproduce.own_data.reading.options import ReadOptions


@dataclass(frozen=True, kw_only=True)
class TwoFileSettings(ReadOptions):
    """conf/point_files.yaml hands the read options down to `first` and `second`."""

    first: ReadOptions
    second: ReadOptions
    standardise: bool
    max_points: int | None
    seed: int
    device: str

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.max_points is not None:
            require_count("max_points", self.max_points)
        require_count("seed", self.seed, least=0)
        require_device(self.device, present=True)

    def read(
        self, first: Path, second: Path, typed: Collection[str]
    ) -> tuple[PointFile, PointFile]:
        """Both files, with the second's columns in the order of the first's."""
        for prefix, paths in (("", [first, second]), ("first.", [first]), ("second.", [second])):
            for option in idle_options(paths[0]):
                if prefix + option in typed and option in idle_options(paths[-1]):
                    names = " or ".join(map(str, paths))
                    raise InputError(f"{prefix}{option}= would have no effect on {names}")
        x = read_points(first, self.first, "first.")
        return x, match_columns(x, read_points(second, self.second, "second."))
