"""Snapshots as shells and editors save them, and as older releases did."""

import json
from pathlib import Path

import pytest

from kdoctor.engine.examination import examine
from kdoctor.engine.reporting import report_on
from kdoctor.files.snapshot_file import SavedCluster, field_paths, save_snapshot
from kdoctor.model.options import Options
from kdoctor.model.shapes import KubeObject
from tests.conftest import ROOT
from tests.lab import objects
from tests.lab.fake_cluster import REGISTRY, FakeCluster, examined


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


def test_a_field_that_a_snapshot_lacks_is_unread_and_not_empty():
    def unread():
        source = SavedCluster(path)
        exam = examine(source, source.open(Options()), REGISTRY, ["crds"])
        return [each.message for each in report_on(exam, exam.own(["crds"])).unread]

    path = Path("saved.json")
    save_snapshot(examined(FakeCluster(objects.crd())).snapshot, path)
    assert unread() == []
    saved = json.loads(path.read_text())
    saved["fields"]["Crd"].remove("status.storedVersions")
    path.write_text(json.dumps(saved))
    assert unread() == ["the snapshot lacks status.storedVersions"]


def test_shapes_keep_their_stored_names_and_gain_no_field_that_0_1_0_would_leave_empty():
    """Its snapshots do not list their fields. Put a new field into a shape with a new name."""
    then = json.loads((ROOT / "tests/samples/shapes-of-0.1.0.json").read_text())
    now = {shape.stored_name(): shape for shape in (KubeObject, *KubeObject.__subclasses__())}
    gained = {
        path
        for name, paths in then.items()
        if name != "CrdSchemas"  # only `-f` read it, so no snapshot holds it
        for path in field_paths(now[name]) - {*paths.split(), *then["KubeObject"].split()}
    }
    # These default to what Kubernetes does, and matter only for dry runs.
    for_dry_runs = {"webhooks.sideEffects", "webhooks.timeoutSeconds"}
    for_logs = {"rules.resourceNames"}  # which such a snapshot does not hold
    for_events = {"status.desiredNumberScheduled", "status.currentNumberScheduled"}  # likewise
    assert gained == {*for_dry_runs, *for_logs, *for_events, "metadata.managedFields.operation"}
