"""The Secrets and ConfigMaps in which Helm keeps its releases."""

import base64
import gzip
import json
from datetime import datetime, timezone

import pytest

from kdoctor.files import helm_release
from kdoctor.files.helm_release import decode_release
from kdoctor.model.release import ReleaseObject

POD = "apiVersion: v1\nkind: Pod\n"


def revision(**fields):
    usual = {"name": "web", "namespace": "shop", "version": 2, "info": {"status": "failed"}}
    return json.dumps(usual | fields).encode()


def record(packed):
    return {"data": {"release": base64.b64encode(packed).decode()}}


def decoded(**fields):
    return decode_release(record(gzip.compress(revision(**fields))), "ConfigMap")


def test_a_bare_and_uncompressed_revision():
    release = decode_release(record(revision(chart={"files": None}, hooks=None)), "ConfigMap")
    assert (release.revision, release.chart, release.changed, release.objects) == (2, "", None, ())


def test_base64_may_have_line_breaks():
    wrapped = base64.encodebytes(base64.encodebytes(revision())).decode()
    assert decode_release({"data": {"release": wrapped}}, "Secret").revision == 2


@pytest.mark.parametrize("never", ["", None, "0001-01-01T00:00:00Z"])
def test_times_as_helm_3_and_4_write_them(never):
    info = {"status": "x", "last_deployed": "2026-01-02T05:00:00.000001001+02:00", "deleted": never}
    assert decoded(info=info).changed == datetime(2026, 1, 2, 3, 0, 0, 1, timezone.utc)


@pytest.mark.parametrize(
    "manifest",
    [
        POD + "spec:\n  kind: No\n# note\n\n  metadata: {name: b}\nmetadata: {name: a}\n",
        POD + "spec:\n  hostname: &name a\nmetadata: {name: *name}\n",
        POD + "spec: &all {a: [&name b, {c: &name a}, *name]}\nmetadata: {name: *name}\n",
        POD + "metadata: {name: a}\nspec: {\n  a: b\n}\n",
        POD + 'metadata: {name: a}\nspec:\n  a: "b\nkind: c"\n',
        POD.replace("\n", "\r\n") + "spec:\r\n  a: b\r\nmetadata:\r\n  name: a\r\n",
        "---\n# Source: empty\n---\n" + POD + "metadata: {name: a, annotations: null}\n",
        '{"apiVersion": "v1", "kind": "Pod", "spec": {}, "metadata": {"name": "a"}}',
    ],
)
def test_skipping_specs_never_changes_the_objects(manifest):
    assert decoded(manifest=manifest).objects == (ReleaseObject("v1", "Pod", "a"),)


def test_a_crd_file_that_helm_could_not_have_installed_is_passed_over():
    broken = {"name": "crds/a.yaml", "data": base64.b64encode(b"{{ x }}").decode()}
    assert decoded(chart={"files": [broken, {"name": "crds/b.yaml", "data": None}]}).objects == ()


DAMAGED = {
    "no data.release": {"data": {"password": "hunter2"}},
    "not base64": {"data": {"release": "hunter2"}},
    "cut short": record(gzip.compress(revision())[:-12]),
    "corrupt": record(b"\x1f\x8bhunter2 and more"),
    "not a Helm release": record(revision(version="hunter2")),
    "timestamps": record(revision(info={"status": "x", "deleted": "hunter2"})),
    "manifest cannot be read": record(revision(manifest="password: *hunter2")),
    "nesting": record(revision(manifest="spec: " + "[" * 500_000)),
    "more than the limit": record(gzip.compress(revision(manifest=" " * 2**21))),
}


@pytest.mark.parametrize("reason", DAMAGED)
def test_a_damaged_record_is_named_but_not_quoted(reason, mocker):
    mocker.patch.object(helm_release, "MAX_MIB", 1)
    with pytest.raises(ValueError, match=reason) as caught:
        decode_release(DAMAGED[reason], "ConfigMap")
    assert "hunter2" not in str(caught.value)
