import psutil
import pytest
import torch

from kkl.numerics import memory


@pytest.mark.skipif(not psutil.LINUX, reason="needs control groups")
@pytest.mark.parametrize(
    ("line", "folder", "cap", "usage", "prefix"),
    [
        ("0::/job/step", "job", "memory.max", "memory.current", ""),
        ("4:memory:/job", "memory/job", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
    ],
)
def test_what_other_workers_use_is_not_free_but_cached_files_are(
    tmp_path, monkeypatch, line, folder, cap, usage, prefix
):
    monkeypatch.setattr(memory, "_CGROUPS", tmp_path)
    monkeypatch.setattr(memory, "_OWN_CGROUPS", tmp_path / "own")
    (tmp_path / "own").write_text(f"2:cpu:/job\n{line}\n")
    group = tmp_path / folder
    group.mkdir(parents=True)
    (group / cap).write_text("4000000000\n")
    (group / usage).write_text("3900000000\n")
    assert memory.available_memory(torch.device("cpu")) == 100_000_000
    (group / "memory.stat").write_text(f"anon 5\n{prefix}inactive_file 20\n{prefix}active_file 3\n")
    assert memory.available_memory(torch.device("cpu")) == 100_000_023
