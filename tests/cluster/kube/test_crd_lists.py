"""A plain `check` reads a CRD whole only if its metadata and discovery leave a doubt."""

import pytest
from msgspec import structs

from kdoctor.engine.gather import fetch
from kdoctor.kube.client import Client
from kdoctor.kube.login import log_in
from kdoctor.kube.source import LiveCluster
from kdoctor.model.options import Inquiry, Options
from kdoctor.resources.crds import CRDS, CrdStatus
from tests.lab import objects, scenes
from tests.lab.waiting import until


def crds_as_read(proxy, **options):
    source = LiveCluster(Client(log_in(proxy.kubeconfig, None, None), 30), lambda *_: None)

    def without_words(crd):
        states = sorted((each.type, each.status) for each in crd.status.conditions)
        return structs.replace(crd, status=CrdStatus(tuple(states), crd.status.stored_versions))

    snapshot = fetch(source, source.open(Options(**options)), [CRDS])
    return {each.name: without_words(each) for each in snapshot.objects(CRDS)}


def read_whole(proxy):
    return {
        each.query.get("fieldSelector", "all").removeprefix("metadata.name=")
        for each in proxy.log
        if each.path.endswith("/customresourcedefinitions")
        if "PartialObject" not in each.headers["accept"]
    }


@pytest.mark.core
def test_crds_are_the_same_whether_or_not_they_are_read_whole(api, proxy):
    names = {"kind": "Nut", "plural": "nuts", "singular": "one-nut", "shortNames": ["n", "nt"]}
    scenes.install_crd(api, "Nut", scope="Cluster", names=names)
    for number in range(6):
        scenes.install_crd(api, f"Plain{number}")
    moved = scenes.install_crd(api, "Moved")
    old, new = objects.crd(versions=("v1", "v2"))["spec"]["versions"]
    api.patch(moved, {"spec": {"versions": [old | {"served": False}, new]}})
    twice = scenes.install_crd(api, "Twice", versions=("v1", "v2"))
    hidden = objects.crd("Edited", versions=("v1beta1", "v1"))
    hidden["spec"]["versions"][0]["served"] = False
    edited = api.create(hidden)
    api.set_status(edited, storedVersions=["v1beta1", "v1"])
    taken = objects.crd("Taken", names={"kind": "Taken", "plural": "takens", "shortNames": ["n"]})
    api.create(taken)
    hook = objects.conversion(objects.client_config("ops/gone"))
    converted = scenes.install_crd(api, "Converted", conversion=hook)
    going = scenes.install_crd(api, "Going")
    api.create(objects.widget("default/a", "Going", finalizers=[scenes.CLEANUP]))
    api.delete(going)
    doubtful = {
        each["metadata"]["name"] for each in (moved, twice, edited, taken, converted, going)
    }

    def agrees():  # discovery and the watch cache lag for a moment
        whole = crds_as_read(proxy, inquiry=Inquiry(try_repairs=True))
        proxy.log.clear()
        return len(whole) == 13 and crds_as_read(proxy) == whole and read_whole(proxy) == doubtful

    assert until(agrees, "both ways of reading to agree")


def test_a_version_that_was_never_served_does_not_pass_for_dropped(api, kdoctor):
    """As after a restore, which brings an object's managedFields along."""
    crd = objects.crd(versions=("v1beta1", "v1"))
    crd["spec"]["versions"][0]["served"] = False
    scenes.await_condition(api, api.create(crd), "Established", "True")
    widget = api.create(objects.widget("default/a", spec={"size": 1}))
    restored = [e | {"apiVersion": "acme.io/v1beta1"} for e in widget["metadata"]["managedFields"]]
    api.patch(widget, {"metadata": {"managedFields": restored}})

    found = until(lambda: kdoctor.json("check", "upgrade").findings(code="stale-managed-fields"))

    assert [each["severity"] for each in found] == ["info"]
