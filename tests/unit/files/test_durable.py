import pytest

from kdoctor.files.durable import append_durably, write_durably


def test_failed_append_leaves_no_half_line(tmp_path, mocker):
    journal = tmp_path / "journal"
    journal.write_bytes(b"first\n")
    mocker.patch("os.fsync", side_effect=OSError("No space left on device"))
    with pytest.raises(OSError, match="No space"):
        append_durably(journal, b"second\n")
    assert journal.read_bytes() == b"first\n"


def test_a_link_to_an_open_file_is_not_replaced(tmp_path):
    """As /dev/stdout is, when the output is redirected."""
    link, file = tmp_path / "stdout", tmp_path / "redirected"
    with file.open("wb") as stream:
        link.symlink_to(f"/dev/fd/{stream.fileno()}")
        write_durably(link, b"saved")
    assert (link.is_symlink(), file.read_bytes()) == (True, b"saved")
