import pytest

from kkl.errors import InputError
from kkl.reproduce.files import Folder


def test_only_files_that_we_wrote_and_nobody_edited_are_replaced_or_removed(tmp_path):
    for name in ("ours", "edited"):
        Folder(tmp_path).write(name, b"first")
    for name in ("edited", "theirs"):
        (tmp_path / name).write_text("mine")
        with pytest.raises(InputError, match=name):
            Folder(tmp_path).write(name, b"second")
    Folder(tmp_path).write("ours", b"second")
    assert (tmp_path / "ours").read_text() == "second"
    Folder(tmp_path).remove(["ours", "edited", "theirs"])
    assert {file.name: file.read_text() for file in tmp_path.glob("[!.]*")} == {
        "edited": "mine",
        "theirs": "mine",
    }
