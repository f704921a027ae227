import pytest

from kdoctor.files.durable import append_durably


def test_failed_append_leaves_no_half_line(tmp_path, mocker):
    journal = tmp_path / "journal"
    journal.write_bytes(b"first\n")
    mocker.patch("os.fsync", side_effect=OSError("No space left on device"))
    with pytest.raises(OSError, match="No space"):
        append_durably(journal, b"second\n")
    assert journal.read_bytes() == b"first\n"
