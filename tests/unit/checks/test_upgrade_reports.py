"""What is printed about the upgrade of a chart."""

import pytest
from msgspec.structs import replace

from kdoctor.model.chart import HelmCommand
from kdoctor.model.manifest import Manifest
from kdoctor.model.refs import Location
from kdoctor.output.lines import as_plain_text, rows_of
from kdoctor.output.text import report_lines
from tests.cases.runner import _CaseCluster
from tests.lab import fake_cluster, objects

KINDS = ("Widget", "Gadget", "Gizmo")
SIZED = objects.schema(size={"type": "integer"})
UPGRADE = HelmCommand(
    action="upgrade", release="acme", namespace="ops", major=4, chart_words=(), take_ownership=True
)


def upgrade(live, new, folder="templates", schema=SIZED, deprecated=()):
    """Of three CRDs with these versions, each with an object that a client wrote as v1."""
    cluster = {}
    for kind in KINDS:
        spec = objects.crd(kind, versions=live, schema=SIZED)["spec"]
        cluster[f"CRD {kind.lower()}s.acme.io"] = {"spec": spec}
        written = {"apiVersion": "acme.io/v1", "writer": "kubectl", "spec": {"size": 1}}
        cluster[f"{kind} shop/a"] = written
    crds = [objects.crd(kind, versions=new, schema=schema) for kind in KINDS]
    for version in (each for crd in crds for each in crd["spec"]["versions"]):
        version["deprecated"] = version["name"] in deprecated
    manifests = tuple(
        Manifest(each, Location("-", line, f"acme/{folder}/all.yaml"))
        for line, each in enumerate(crds, 1)
    )
    source = _CaseCluster({"cluster": cluster})
    return fake_cluster.report(source, "manifests", manifests=manifests, command=UPGRADE)


@pytest.mark.parametrize(
    ("live", "cure"),
    [
        (["v1", "v2"], "Move those users to v2 before this upgrade"),
        (["v1"], "The cluster does not serve v2 yet. First upgrade to a release that serves it"),
    ],
)
def test_users_are_sent_only_to_a_version_that_is_served(live, cure):
    found = [e for e in upgrade(live, ["v2"]).findings if e.code == "manifest-version-unserved"]
    assert [each.fix.summary[: len(cure)] for each in found] == [cure] * len(KINDS)


@pytest.mark.parametrize(
    ("code", "change"),
    [
        ("manifest-version-deprecated", {"deprecated": ["v1"]}),
        ("manifest-crd-drops-fields", {"folder": "crds", "schema": objects.schema()}),
    ],
)
def test_what_does_no_harm_yet_fits_ten_rows(code, change):
    report = upgrade(["v2", "v1"], ["v2", "v1"], **change)
    lines = list(report_lines(report))
    assert [each.severity for each in report.findings if each.code == code] == ["warning"] * 3
    assert rows_of(lines) <= 10 and "(+2 like it)" in as_plain_text(lines)


@pytest.mark.parametrize("reuses", [True, False])
def test_reuse_values_is_named_beside_a_missing_field(reuses):
    said = 'CustomResourceDefinition "widgets.acme.io" is invalid: spec.scope: Required value'
    source = _CaseCluster({"refused": {"CRD widgets.acme.io": [422, said]}})
    manifests = (Manifest(objects.crd(), Location("-", 1, "acme/templates/all.yaml")),)
    command = replace(UPGRADE, keeps_old_defaults=reuses)
    report = fake_cluster.report(source, "manifests", manifests=manifests, command=command)
    (refused,) = (each for each in report.findings if each.code == "manifest-rejected")
    assert ("--reset-then-reuse-values" in refused.fix.summary) == reuses


def test_a_claim_that_goes_with_its_stateful_set_names_it_and_the_policy():
    owner = {"apiVersion": "apps/v1", "kind": "StatefulSet", "name": "db", "uid": "db"}
    dropped = {"StatefulSet ops/db": {"apiVersion": "apps/v1"}, "ConfigMap ops/a": None}
    cluster = dropped | {
        "StatefulSet ops/db": {"apiVersion": "apps/v1", "metadata": {"uid": "db"}},
        "PersistentVolumeClaim ops/data-db-0": {"metadata": {"ownerReferences": [owner]}},
        "Release ops/acme": {"objects": dropped},
    }
    report = fake_cluster.report(
        _CaseCluster({"cluster": cluster}),
        "manifests",
        manifests=(Manifest(objects.config_map("ops/b"), Location("-", 1, "acme/templates/b")),),
        replaces=("helm/ops/acme",),
    )
    (loss,) = (each for each in report.findings if each.code == "manifest-destroys-data")
    assert loss.evidence[0].startswith("StatefulSet ops/db is in the Helm release ops/acme")
    assert "whenDeleted of StatefulSet ops/db to Retain" in loss.evidence[2]
