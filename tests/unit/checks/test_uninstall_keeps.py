"""The numbered steps of an uninstall keep what could not be read, and what stays in use."""

import pytest

from kdoctor.engine.examination import examine
from kdoctor.engine.reporting import report_on
from kdoctor.model.queries import Answer
from kdoctor.output.text import report_lines
from kdoctor.output.why import why_lines
from tests.cases import runner
from tests.lab import fake_cluster

RBAC = {"apiVersion": "rbac.authorization.k8s.io/v1"}
CRD = {"CRD widgets.acme.io": None}
OPERATOR = {"Operator ops/acme-operator": None}
HELD = {"finalizers": ["database.k8s.mariadb.com/finalizer"], "writer": "acme-operator"}
OF_THE_WIDGET = {
    "ownerReferences": [{"apiVersion": "acme.io/v1", "kind": "Widget", "name": "a", "uid": "w"}]
}


def report(cluster, members=None, crds=None, unread=(), check="uninstall", server="", **flags):
    release = {"Release ops/acme": {"objects": members, "crds": crds or {}}} if members else {}
    case = {"cluster": (members or {}) | (crds or {}) | cluster | release}
    case["flags"] = flags or ({"uninstall": "acme"} if check == "uninstall" else {})
    source = runner._CaseCluster(case | ({"server": server} if server else {}))
    answer = source._answer
    source._answer = lambda query: (
        Answer(reason="excluded") if getattr(query, "resource", "") in unread else answer(query)
    )
    snapshot = source.open(runner._options(case, source))
    checks = [check, "namespaces"]
    exam = examine(source, snapshot, fake_cluster.REGISTRY, checks)
    assert not exam.gaps
    return report_on(exam, exam.own(checks))


def steps(found):
    """The commands of the way that keeps, as one text; and all the notes."""
    (notes,) = (each.fix.notes for each in found.findings if each.code == "uninstall-order")
    return "\n".join(each for each in notes if each[0].isdigit()), notes


@pytest.mark.parametrize(
    ("member", "cluster", "unread", "argument"),
    [
        (CRD, {"Widget shop/a": None}, "widgets.acme.io", "crd/"),
        ({"Namespace shop": None}, {}, "persistentvolumeclaims", "namespace/"),
        ({"PersistentVolumeClaim ops/data": None}, {}, "persistentvolumeclaims", "/data"),
        ({"Widget ops/a": None}, CRD, "widgets.acme.io", "widget"),
    ],
)
def test_what_could_not_be_read_is_kept(member, cluster, unread, argument):
    found = report(cluster, member | {"Deployment ops/web": None}, unread=[unread])
    (error,) = (each for each in found.findings if each.severity == "error")
    keeping, notes = steps(found)
    assert "deployment/web" in keeping and argument not in keeping and "helm " not in keeping
    assert "could not be read" in error.message
    assert error.message in notes[notes.index("R1. helm uninstall acme -n ops") - 1]


def test_no_numbered_step_deletes_a_namespace_whose_claims_are_unread():
    cluster = OPERATOR | CRD | {"Widget shop/a": HELD, "Namespace ops": None}
    assert steps(report(cluster, unread=["persistentvolumeclaims"], why="Namespace ops"))[0] == ""


@pytest.mark.parametrize("finalizers", [HELD, {}], ids=["finalizer", "none"])
@pytest.mark.parametrize("kind", ["Deployment", "Pod"])
def test_what_a_managed_workload_runs_on_is_kept(kind, finalizers):
    spec = {"serviceAccountName": "db", "volumes": [{"name": "a", "configMap": {"name": "cnf"}}]}
    spec = spec if kind == "Pod" else {"template": {"spec": spec}}
    subjects = [{"kind": "ServiceAccount", "namespace": "ops", "name": "db"}]
    binding = RBAC | {"roleRef": {"kind": "ClusterRole", "name": "db"}, "subjects": subjects}
    members = OPERATOR | {
        "ServiceAccount ops/db": {"apiVersion": "v1"},
        "Secret ops/root": {"apiVersion": "v1"},
        "ConfigMap ops/cnf": None,
        "ConfigMap ops/unused": None,
        "ClusterRole db": RBAC,
        "ClusterRoleBinding db": binding,
    }
    widget = {"metadata": {"uid": "w"}, "spec": {"rootPasswordSecretKeyRef": {"name": "root"}}}
    cluster = {
        "Widget ops/a": finalizers | widget,
        f"{kind} ops/server": {"metadata": OF_THE_WIDGET, "spec": spec},
    }
    keeping, notes = steps(report(cluster, members, CRD))
    assert "configmap/unused" in keeping and "clusterrole/acme-operator" in keeping
    assert not any(each in keeping for each in ("/db", "/root", "/cnf", "helm uninstall"))
    if not finalizers:
        assert "Secret ops/root would be deleted, though it is still in use" in " ".join(notes)


def test_a_role_that_the_operator_binds_for_its_pods_is_kept():
    subjects = [{"kind": "ServiceAccount", "namespace": "shop", "name": "db"}]
    binding = RBAC | {"roleRef": {"kind": "ClusterRole", "name": "broker"}, "subjects": subjects}
    cluster = {
        "Widget shop/a": {"metadata": {"uid": "w"}},
        "Pod shop/db": {"metadata": OF_THE_WIDGET, "spec": {"serviceAccountName": "db"}},
        "ClusterRoleBinding made": binding,
    }
    keeping, _ = steps(report(cluster, OPERATOR | {"ClusterRole broker": RBAC}, CRD))
    assert "deployment/acme-operator" in keeping and "broker" not in keeping


def test_the_wait_covers_the_pods_of_an_older_template():
    selector = {
        "matchLabels": {"app": "acme-operator"},
        "matchExpressions": [{"key": "tier", "operator": "In", "values": ["a", "b"]}],
    }
    template = {"metadata": {"labels": {"version": "2", "tier": "a"}}}
    members = {"Operator ops/acme-operator": {"spec": {"selector": selector, "template": template}}}
    keeping, _ = steps(report({"Widget shop/a": HELD}, members, CRD))
    assert "-l 'app=acme-operator,tier in (a,b)' -n ops" in keeping


def test_each_way_has_a_heading_and_the_last_line_tells_them_apart():
    lines = list(report_lines(report({"Widget shop/a": HELD}, OPERATOR, CRD)))
    headings = [
        (lines[n - 1].text, e.style, e.text) for n, e in enumerate(lines) if "===" in e.text
    ]
    assert [each[:2] for each in headings] == [("", "bold")] * 3
    assert "1 to 4 KEEP" in headings[-1][2] and "R1 to R3 DESTROY" in headings[-1][2]


def test_why_says_once_that_a_namespace_would_be_deleted():
    found = report({"Namespace ops": None, "ConfigMap ops/a": None}, why="Namespace ops")
    said = [each.text for each in why_lines(found.findings[0].object, found)]
    assert len([each for each in said if each.startswith("Namespace ops would be deleted")]) == 1


def of_release(name, kept=False, home="ops", **fields):
    marks = {"meta.helm.sh/release-name": name, "meta.helm.sh/release-namespace": home}
    return fields | {"annotations": marks | ({"helm.sh/resource-policy": "keep"} if kept else {})}


def leftovers(cluster):
    found = report(cluster, check="leftovers").findings
    return {each.object.name: each for each in found if each.code == "leftover-of-release"}


def test_what_an_ingress_a_custom_object_or_an_operator_uses_is_no_leftover():
    route = {"defaultBackend": {"service": {"name": "routed"}}}
    names = {"passwordSecretKeyRef": {"name": "pw"}, "from": [{"kind": "ConfigMap", "name": "cnf"}]}
    cluster = CRD | {
        "Service ops/routed": of_release("acme"),
        "Service ops/unused": of_release("acme"),
        "Secret ops/pw": of_release("acme", apiVersion="v1"),
        "ConfigMap ops/cnf": of_release("acme"),
        "Widget ops/db": of_release("acme", spec=names),
        "Ingress ops/i": {"apiVersion": "networking.k8s.io/v1", "spec": route},
    }
    assert leftovers(cluster | OPERATOR).keys() == {"unused"}
    assert leftovers(cluster).keys() == {"unused", "db"}


def test_the_command_for_a_leftover_says_what_its_cleanup_does():
    found = leftovers(CRD | {"Widget ops/db": of_release("acme", **HELD)})
    assert "DROP DATABASE" in found["db"].fix.summary


def test_a_missing_record_proves_nothing_while_some_release_runs_without_one():
    cluster = {
        "ConfigMap ops/base": of_release("base"),
        "ConfigMap ops/uninstalled": of_release("old", kept=True),
        "ClusterRole of-a-deleted-namespace": of_release("lost", home="gone", **RBAC),
    }
    certain = {"uninstalled", "of-a-deleted-namespace"}
    assert leftovers(cluster | {"Deployment ops/web": of_release("web")}).keys() == certain
    for explained in (of_release("web", kept=True), of_release("web", home="gone")):
        assert leftovers(cluster | {"Deployment ops/web": explained}).keys() == {"base", *certain}


def volume(phase, policy="Retain"):
    claim = {"namespace": "ops", "name": "data"}
    spec = {"claimRef": claim, "persistentVolumeReclaimPolicy": policy}
    return {"apiVersion": "v1", "spec": spec, "status": {"phase": phase}}


def fate(*more):
    (found,) = (each for each in report(*more).findings if each.code == "uninstall-destroys-data")
    return found.message


@pytest.mark.parametrize("phase", ["Bound", "Released"])
def test_a_released_volume_has_no_users_in_a_later_claim_of_the_same_name(phase):
    mounts = {"volumes": [{"name": "a", "persistentVolumeClaim": {"claimName": "data"}}]}
    cluster = {"PersistentVolumeClaim ops/data": None, "Pod ops/db": {"spec": mounts}}
    says = fate(cluster, {"PersistentVolume disk": volume(phase)})
    assert ("Pod ops/db" in says) == (phase == "Bound")


@pytest.mark.parametrize("older", [volume("Released"), volume("Failed", "Delete")])
def test_the_data_of_a_claim_is_not_in_the_volume_of_an_earlier_one(older):
    volumes = {"PersistentVolume new": volume("Bound"), "PersistentVolume old": older}
    assert "stays in the volume new" in fate(volumes, {"PersistentVolumeClaim ops/data": None})


@pytest.mark.parametrize(("server", "by_name"), [("v1.25.0", True), ("v1.21.0", False)])
def test_a_finalizer_that_an_earlier_cleanup_may_take_off_is_removed_by_name(server, by_name):
    """Kubernetes 1.21 would add it to an object that has none, and custom types cannot do it."""
    held = {"finalizers": ["acme.io/cleanup"], "writer": "acme-operator"}
    cluster = CRD | {"Widget shop/a": held, "ConfigMap shop/a": held}
    keeping, notes = steps(report(cluster, OPERATOR, server=server))
    (removing,) = (each for each in notes if each.startswith("R") and "patch configmap/" in each)
    assert ('{"$deleteFromPrimitiveList/finalizers":["acme.io/cleanup"]}' in removing) == by_name
    assert ("fails harmlessly" in notes[notes.index(removing) - 1]) != by_name
    assert "widget.acme.io/a --type=json" in keeping
