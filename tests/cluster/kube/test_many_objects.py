"""What is read in another way once there is much of it."""

import gzip
import json
from dataclasses import replace
from pathlib import Path

import pytest
import yaml

from kdoctor.kube.helm_records import WORTH_A_LIST
from tests.bench.helm_records import records
from tests.compat.frozen import RELEASED
from tests.conftest import AT_ONCE, HARMLESS
from tests.lab import fault_proxy as faults
from tests.lab import objects, scenes
from tests.lab.waiting import until

RELEASES = WORTH_A_LIST + 10
LOST = "release-api-not-served"


def store(api, name, home="default"):
    """A release of two revisions, whose only object has an API that is not served."""
    return [api.create(each) for each in records(name, home, [objects.widget(name)], [], 2)]


@pytest.fixture
def releases(api):
    return [store(api, f"shop-{number}")[-1] for number in range(RELEASES)]


def is_list_of_records(request):
    return request.path.endswith("/secrets") and "PartialObject" not in request.headers["accept"]


def read_by_name(proxy):
    return [each.path.rpartition("/")[2] for each in proxy.log if "/secrets/" in each.path]


def test_many_releases_are_listed_and_no_other_secret_is_read(api, releases, proxy, proxied):
    labels = {"owner": "helm", "status": "deployed"}
    api.create(objects.secret("default/password", metadata={"labels": labels}))
    failed = store(api, "failed")[-1]
    api.patch(failed, {"metadata": {"labels": {"status": "failed"}}})
    lists = proxy.inject(faults.Request.forward, is_list_of_records)

    assert len(proxied.json("check", "helm").findings(code=LOST)) == RELEASES + 1
    assert read_by_name(proxy) == [failed["metadata"]["name"]]
    sent = (item for each in lists for item in json.loads(each.forward().body)["items"])
    assert {each["metadata"]["uid"] for each in sent} == {e["metadata"]["uid"] for e in releases}

    proxy.heal()
    assert proxied("check", "helm", "--exclude", "secrets").code == 0
    assert not [each for each in proxy.log if "secrets" in each.path]


def test_the_list_of_releases_stays_inside_the_namespace(api, releases, proxy, proxied):
    scenes.ensure_namespace(api, "other")
    store(api, "shop", "other")

    assert len(proxied.json("check", "helm", "-n", "default").findings(code=LOST)) == RELEASES
    paths = {each.path for each in proxy.log if "secrets" in each.path}
    assert paths == {"/api/v1/namespaces/default/secrets"}

    proxy.heal()
    assert len(proxied.json("check", "helm", "-n", "other").findings(code=LOST)) == 1
    assert not any(map(is_list_of_records, proxy.log))


def test_releases_do_not_wait_for_a_list_that_is_slow(releases, proxy, proxied):
    def after_the_records(request):
        until(lambda: any(map(is_list_of_records, proxy.log)), "the list of Helm's records")
        return request.forward()

    proxy.inject(after_the_records, "/api/v1/pods")
    found = proxied.json("check")
    assert (len(found.findings(code=LOST)), found.report["complete"]) == (RELEASES, True)


def test_a_check_that_needs_only_their_names_unpacks_no_release(api, releases, proxy, proxied):
    marks = {"meta.helm.sh/release-name": "gone", "meta.helm.sh/release-namespace": "default"}
    api.create(objects.config_map("default/left", metadata={"annotations": marks}))
    assert proxied.json("check", "leftovers").findings(code="leftover-of-release")
    assert not any(map(is_list_of_records, proxy.log))
    assert not read_by_name(proxy)

    scenes.install_crd(api)  # which one of them may have shipped
    assert proxied.json("check", "leftovers").findings(code="leftover-crd")
    assert any(map(is_list_of_records, proxy.log))
    assert not read_by_name(proxy)


def without_items(request):
    reply = request.forward()
    return replace(reply, body=json.dumps(json.loads(reply.body) | {"items": []}).encode())


def test_what_the_list_does_not_give_is_read_by_name(releases, proxy, proxied):
    for fault in (faults.status(403), faults.cut_json, without_items):
        proxy.heal()
        proxy.inject(fault, is_list_of_records)
        found = proxied.json("check", "helm")
        assert (len(found.findings(code=LOST)), found.report["complete"]) == (RELEASES, True)
        if fault is faults.cut_json:  # the records before the cut need no second read
            assert RELEASES / 3 < len(read_by_name(proxy)) <= RELEASES
        else:
            assert len(read_by_name(proxy)) == RELEASES


def test_a_damaged_record_among_many_is_unread(api, releases, kdoctor):
    api.patch(releases[0], {"stringData": {"release": "hunter2"}})
    found = kdoctor.json("check", "helm")
    assert len(found.findings(code=LOST)) == RELEASES - 1
    assert [(e["resource"], e["reason"]) for e in found.report["unread"]] == [
        ("secrets", "damaged")
    ]


def test_many_releases_with_the_released_role_and_from_a_snapshot(api, releases, kdoctor):
    api.create(yaml.safe_load((RELEASED / "roles/read-only.yaml").read_text()))
    api.create(objects.binding("kdoctor", "limited"))
    until(lambda: scenes.may(api, "list", "secrets"), "the role")
    assert kdoctor("snapshot", "saved.json", "--as", "limited").code == 0
    found = kdoctor.json("check", "helm", "--snapshot", "saved.json")
    assert (len(found.findings(code=LOST)), found.report["complete"]) == (RELEASES, True)


def packed(request):
    return faults.Reply(200, gzip.compress(request.forward().body), {"Content-Encoding": "gzip"})


def packed_in_two(request):
    body = request.forward().body
    halves = gzip.compress(body[:1000]) + gzip.compress(body[1000:])
    return faults.Reply(200, halves, {"Content-Encoding": "x-gzip"})


def test_a_list_of_several_megabytes_is_read_whole_or_not_at_all(api, proxy, proxied):
    bulk = {"annotations": {"bulk": "x" * 200_000}}
    for number in range(20):
        api.create(objects.config_map(f"default/{number}", metadata=bulk, finalizers=["a.io/b"]))

    for fault in (faults.Request.forward, packed, packed_in_two):
        proxy.inject(fault, "/api/v1/configmaps")
        assert "20 finalizers" in proxied.json("check", "finalizers").report["examined"]
    for fault in (faults.cut_json, faults.cut_gzip):
        proxy.inject(fault, "/api/v1/configmaps")
        [gap] = proxied.json("check", "finalizers").report["unread"]
        assert (gap["resource"], gap["reason"]) == ("configmaps", "damaged")


def test_a_team_with_only_its_namespace_gates_one_of_many_releases(api, releases, proxy, proxied):
    settings = objects.config_map("default/settings")
    dropped = objects.claim("default/data")
    marks = {"meta.helm.sh/release-name": "web", "meta.helm.sh/release-namespace": "default"}
    for each in (settings, dropped):
        api.create(each | {"metadata": each["metadata"] | {"annotations": marks}})
    for each in records("web", "default", [settings, dropped], [], 1):
        api.create(each)
    api.create(objects.binding("cluster-admin", "limited", "default/team"))
    until(lambda: scenes.may(api, "list", "secrets", namespace="default"), "the role")
    Path("new.yaml").write_text(yaml.safe_dump(settings))

    arguments = "check", "manifests", "-f", "new.yaml", "--replaces", "web", "--as", "limited"
    for where in ([], ["-n", "default"]):
        found = proxied.json(*arguments, *where)
        assert "data" in [each["object"]["name"] for each in found.report["findings"]]
        assert len(read_by_name(proxy)) < WORTH_A_LIST


def is_cached_list_of_whole_objects(request):
    return "PartialObject" not in request.headers["accept"] and faults.is_for_the_cache(request)


def whole_from_the_cache(proxy):
    return {each.path for each in proxy.log if is_cached_list_of_whole_objects(each)}


def test_only_a_report_takes_whole_objects_from_the_cache(cluster, api, proxy, proxied):
    scenes.stuck_widget(api)
    assert proxied("check", *AT_ONCE).code == 1
    plurals = {path.rpartition("/")[2] for path in whole_from_the_cache(proxy)}
    assert {"deployments", "rolebindings"} <= plurals
    assert ("pods" in plurals) == (cluster.minor >= 33)
    assert [each.path for each in proxy.log].count("/apis/apps/v1/deployments") == 1
    # The controller's absence is confirmed in its likely homes, and by a consistent read.
    assert any("/namespaces/" in each.path and "deployments" in each.path for each in proxy.log)
    assert not any("/namespaces/" in path for path in whole_from_the_cache(proxy))
    proxy.heal()
    assert proxied("fix", "--yes", *HARMLESS, *AT_ONCE).code == 0
    assert not whole_from_the_cache(proxy)


def test_whole_objects_are_read_in_pages_if_their_list_is_too_long(api, proxy, proxied):
    scenes.install_crd(api, versions=("v1", "v2"))  # with one version, it is not read whole
    for fault in (faults.hang, faults.break_off, faults.page(502, b""), faults.page(413, b"")):
        proxy.heal()
        proxy.inject(fault, is_cached_list_of_whole_objects)
        found = proxied.json("check", "crds", "controllers", "--request-timeout", "5s")
        assert (found.code, "1 CRD" in found.report["examined"]) == (0, True)
        assert (found.report["complete"], found.report["notes"]) == (True, [])


def test_a_default_that_looks_like_the_next_crd(api, kdoctor):
    items = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    default = [{"metadata": {"name": f"claim-{number}"}} for number in range(8000)]
    claims = {"type": "array", "items": items, "default": default}
    scenes.install_crd(api, versions=("v1", "v2"), schema=objects.schema(claims=claims))
    found = kdoctor.json("check", "crds")
    assert (found.code, "1 CRD" in found.report["examined"]) == (0, True)
