"""What the conformance suite cannot show, since its tools are local and tell their versions."""

import json
from pathlib import Path

import pytest

from kdoctor.facts.installations.argocd.application import Application
from kdoctor.files.snapshot_file import SavedCluster, save_snapshot
from tests.lab import deployers, objects
from tests.lab.fake_cluster import FakeCluster, deleted, examined, options_of, report

CASCADE = "resources-finalizer.argocd.argoproj.io"
TRACKED = {"annotations": {"argocd.argoproj.io/tracking-id": "acme:/PersistentVolumeClaim:shop/a"}}
CLAIM = objects.claim("shop/a", metadata=TRACKED)


def application(**spec):
    made = deployers.application(**spec)
    made["metadata"]["finalizers"] = [CASCADE]
    return made


def running(image, name="argo"):
    return objects.deployment(f"ops/{name}", containers=[{"name": "main", "image": image}])


def deleted_with(*cluster, **more):
    found = report(FakeCluster(*cluster, **more), "uninstall", uninstall="application/acme")
    return next(e.details["deletes"] for e in found.findings if e.code == "uninstall-order")


@pytest.mark.parametrize(
    ("images", "is_heeded"),
    [
        (["quay.io/argoproj/argocd:v3.4.0"], True),
        (["mirror.invalid:5000/argocd:3.10.1-rc1@sha256:00"], True),
        (["quay.io/argoproj/argocd:v3.3.14"], False),
        (["quay.io/argoproj/argocd:latest"], False),
        (["quay.io/argoproj/argocd@sha256:00"], False),
        (["argocd:v3.5.0", "argocd:v2.14.0"], False),
        (["argocd-image-updater:v9.0.0"], False),
        ([], False),
    ],
)
def test_an_option_of_newer_versions_protects_only_where_all_that_run_have_it(images, is_heeded):
    parent = application(syncPolicy={"syncOptions": ["Delete=false"]})
    workloads = (running(image, f"argo-{number}") for number, image in enumerate(images))
    expected = [] if is_heeded else ["PersistentVolumeClaim shop/a"]
    assert deleted_with(parent, CLAIM, *workloads) == expected


def test_what_an_application_lists_is_its_own_if_its_label_is_not_known():
    listed = {"resources": [{"kind": "PersistentVolumeClaim", "namespace": "shop", "name": "a"}]}
    claim = objects.claim("shop/a", metadata={"labels": {"acme.io/app": "acme"}})
    assert deleted_with(application() | {"status": listed}, claim) == [
        "PersistentVolumeClaim shop/a"
    ]


@pytest.mark.parametrize(("cluster", "safety"), [("in-cluster", "routine"), ("prod", "risky")])
def test_to_strip_a_parent_is_risky_if_it_leaks_in_another_cluster(cluster, safety):
    parent = deleted(application(destination={"name": cluster}))
    (finding,) = report(FakeCluster(parent), "finalizers").findings
    assert finding.fix.safety == safety
    assert any("another cluster" in each for each in finding.fix.notes) == (safety == "risky")


def test_a_snapshot_from_before_a_field_was_read_still_has_its_parents():
    exam = examined(FakeCluster(application(), CLAIM), "uninstall", uninstall="application/acme")
    save_snapshot(exam.snapshot, file := Path("saved.json"))
    saved = json.loads(file.read_text())
    saved["fields"]["GitOpsParent"].remove("spec.destination.namespace")
    file.write_text(json.dumps(saved))

    source, query = SavedCluster(file), Application.query()
    answer = source.fetch(source.open(options_of()), [query])[query.key]
    assert (answer.reason, [each.name for each in answer.value]) == (None, ["acme"])


def test_a_member_that_cannot_be_read_goes_with_its_application():
    listed = {"resources": [{"kind": "PersistentVolumeClaim", "namespace": "shop", "name": "a"}]}
    cluster = FakeCluster(application() | {"status": listed}, CLAIM)
    options = {"uninstall": "application/acme", "exclude": ("persistentvolumeclaims",)}
    (loss,) = (e for e in report(cluster, "uninstall", **options).findings if e.severity == "error")
    assert (loss.object.name, "could not be read" in loss.message) == ("a", True)


@pytest.mark.parametrize(
    ("settings", "goes"),
    [({}, False), ({"globalProjects": "- projectName: all"}, True), (None, True)],
)
def test_a_project_may_inherit_what_it_allows(settings, goes):
    marks = {"annotations": {"argocd.argoproj.io/tracking-id": "acme:/Namespace:shop/inner"}}
    cluster = [
        application(project="team"),
        objects.manifest("argoproj.io/v1alpha1", "AppProject", "ops/team", spec={}),
        objects.namespace("inner", metadata=marks),
        objects.config_map(
            "ops/other" if settings is None else "ops/argocd-cm", data=settings or {}
        ),
    ]
    assert deleted_with(*cluster) == (["Namespace inner"] if goes else [])
