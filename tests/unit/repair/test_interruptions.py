"""Repairs that are killed, starved of disk, raced or reverted."""

import json

import pytest

from kdoctor.files.durable import append_durably


@pytest.fixture(autouse=True)
def _every_write_has_its_backup(request, tmp_path):
    """Judged as each write arrives, before any fault has its way with it."""
    unprotected = []

    def note(sent):
        if sent.persists and sent.method != "POST" and not is_backed_up(tmp_path / "state", sent):
            unprotected.append(sent)

    if "proxy" in request.fixturenames:
        request.getfixturevalue("proxy").on_arrival = note
    yield
    assert unprotected == []


def is_backed_up(state, write):
    for journal in state.glob("runs/*/journal.jsonl"):
        for line in journal.read_text().split("\n")[:-1]:
            record = json.loads(line)
            if record["type"] == "intent" and write.path.endswith(f"/{record['object']['name']}"):
                backup = json.loads((journal.parent / record["backup"]).read_text())
                if backup["metadata"].get("uid") == record["object"]["uid"]:
                    return True
    return False


def test_failed_append_leaves_no_half_line(tmp_path, mocker):
    journal = tmp_path / "journal"
    journal.write_bytes(b"first\n")
    mocker.patch("os.fsync", side_effect=OSError("No space left on device"))
    with pytest.raises(OSError, match="No space"):
        append_durably(journal, b"second\n")
    assert journal.read_bytes() == b"first\n"
