"""Snapshots as shells and editors save them."""

from pathlib import Path

import pytest

from kdoctor.files.snapshot_file import SavedCluster
from kdoctor.model.options import Options
from tests.conftest import ROOT


@pytest.mark.parametrize(
    ("encoding", "mark", "context"),
    [
        ("utf-8", "", "café"),
        ("utf-8", "\ufeff", "café"),
        ("utf-16-le", "\ufeff", "café"),
        ("utf-16-be", "\ufeff", "café"),
        ("cp1252", "", "caf\ufffd"),
    ],
)
def test_a_snapshot_opens_however_it_was_saved(encoding, mark, context):
    saved = (ROOT / "examples" / "incidents.json").read_text().replace('"lab"', '"café"')
    Path("saved.json").write_bytes(f"{mark}{saved}\r\n".encode(encoding))
    assert SavedCluster(Path("saved.json")).open(Options()).cluster.context == context
