"""A baseline hides only the very fault that it recorded, on the very same object."""

import json
from pathlib import Path

import pytest

from tests.cluster.checks.manifests.test_rehearsal import cluster_at, with_binaries
from tests.conftest import AT_ONCE
from tests.lab import objects, scenes
from tests.lab.charts import as_yaml
from tests.lab.tools import tools_dir

AGAINST = ("--baseline", "baseline.json")


def save(report):
    Path("baseline.json").write_text(json.dumps(report))


def as_released(report):
    """0.2.0 did not record which cluster it was."""
    return report | {"cluster": {k: v for k, v in report["cluster"].items() if k != "uid"}}


def names(findings):
    return {each["object"]["name"] for each in findings}


def test_a_conflict_over_another_field(cluster, kdoctor):
    def settings(**data):
        return as_yaml(objects.config_map("default/settings", data=data))

    apply = "kubectl", "apply", "--server-side", "--field-manager=tuner", "-f", "-"
    cluster.run(*apply, stdin=settings(a="1", b="1", c="1"))
    check = "check", "manifests", "--applier", "server-side", "-f", "-"
    report = kdoctor.json(*check, stdin=settings(a="2", b="2")).report
    for baseline in (report, as_released(report)):
        save(baseline)
        assert kdoctor(*check, *AGAINST, stdin="\n\n" + settings(b="3")).code == 0
        assert kdoctor(*check, *AGAINST, stdin=settings(a="2", c="2")).code == 1
        behind = kdoctor.json(*check, *AGAINST, stdin=settings(a="2", **{"no key": ""}))
        assert [each["code"] for each in behind.alarms] == ["manifest-rejected"]


@pytest.mark.parametrize("applier", ["kubectl", "server-side"])
def test_a_fault_behind_an_unknown_field(api, kdoctor, applier):
    def services(**more):
        both = [objects.service(f"default/{name}") for name in ("live", "new")]
        for each in both:
            each["spec"]["ports"][0] |= {"typo": 1, **more}
        return as_yaml(*both)

    api.create(objects.service("default/live"))
    check = "check", "manifests", "--applier", applier, "-f", "-"
    report = kdoctor.json(*check, stdin=services()).report
    assert len(report["findings"]) == 2
    save(report)
    assert kdoctor(*check, *AGAINST, stdin=services()).code == 0
    for worse in ({"protocol": "TPC"}, {"zone": 1}):
        found = kdoctor.json(*check, *AGAINST, stdin=services(**worse))
        assert names(found.alarms) == {"live", "new"}


@pytest.mark.cluster
def test_a_rehearsal_that_refuses_for_another_reason(offline):
    cli, check = (
        with_binaries(offline, tools_dir()),
        ("check", "--offline", "--rehearse", "-f", "-"),
    )
    old = [objects.service(name, port=70000) for name in ("same", "other", "typo")]
    save(cli.json(*check, stdin=as_yaml(*old)).report)
    other = objects.service("other")
    other["spec"]["type"] = "Public"
    new = as_yaml(other, objects.service("typo") | {"spc": {"a": 1}}, old[0])
    found = cli.json(*check, *AGAINST, stdin=new)
    assert (found.code, names(found.alarms)) == (1, {"other", "typo"})
    assert names(found.report["ignored"]) == {"same"}


def test_an_object_that_was_created_again(api, kdoctor):
    scenes.install_crd(api)
    widgets = [objects.widget(f"default/{n}", finalizers=["acme.io/x"]) for n in ("kept", "again")]
    for each in widgets:
        api.delete(api.create(each))
    check = "check", "finalizers", *AT_ONCE
    save(kdoctor.json(*check).report)
    api.patch(widgets[1], {"metadata": {"finalizers": None}})
    api.delete(api.create(widgets[1]))
    found = kdoctor.json(*check, *AGAINST)
    assert (found.code, names(found.alarms)) == (1, {"again"})
    assert "Created again since the baseline was made: Widget default/again." in found.out


def test_another_cluster_with_the_same_name_and_address(cluster, kdoctor, offline):
    frozen = objects.config_map("default/frozen", immutable=True, data={"a": "1"})
    text = as_yaml(frozen | {"data": {"a": "2"}}, objects.service("default/new", port=70000))
    check = "check", "--require-crd", "gadgets.acme.io", "-f", "-", *AT_ONCE
    everything = {"frozen", "new", "stuck", "gadgets.acme.io"}

    def spoil(api):
        api.create(frozen)
        api.delete(api.create(objects.config_map("default/stuck", finalizers=["acme.io/x"])))

    spoil(cluster.api)
    with cluster_at(None, offline) as (other, there):
        spoil(other.api)
        theirs = there.json(*check, stdin=text).report
    theirs["cluster"]["server"] = cluster.server
    assert names(theirs["findings"]) == everything
    for baseline in (theirs, as_released(theirs)):
        save(baseline)
        found = kdoctor.json(*check, *AGAINST, stdin=text)
        assert names(found.alarms) == everything - {"new"}, "only it involves no live object"
        assert "another cluster" in found.out

    ours = kdoctor.json(*check, stdin=text).report
    ours["cluster"] |= {"context": "laptop", "server": "https://127.0.0.1:1"}
    save({"schemaVersion": 1, "reports": [theirs, ours], "unreachable": []})
    assert kdoctor(*check, *AGAINST, stdin=text).code == 0


def test_with_no_recorded_object_the_clusters_uid_decides(kdoctor):
    check = "check", "--require-crd", "gadgets.acme.io"
    report = kdoctor.json(*check).report
    for change, code in (({"uid": "another"}, 1), ({"server": "https://127.0.0.1:1"}, 0)):
        save(report | {"cluster": report["cluster"] | change})
        assert kdoctor(*check, *AGAINST).code == code
