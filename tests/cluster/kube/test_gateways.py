"""Something between kdoctor and the API server answers in the server's place."""

import json

import pytest

from tests.conftest import AT_ONCE, HARMLESS
from tests.lab import fault_proxy as faults
from tests.lab import objects, scenes
from tests.lab.backend import Backend
from tests.lab.scenes import CLEANUP
from tests.lab.waiting import until

FIX = ("fix", "--yes", "--include-live", *HARMLESS, *AT_ONCE)
WIDGETS = "/apis/acme.io/v1/widgets"


def document(code=200, **fields):
    return faults.page(code, json.dumps(fields).encode())


LOGIN_PAGE = faults.page(200, b"<html>Please log in</html>")
NOT_FOUND = {
    "page": faults.page(404, b"<html>Not Found</html>"),
    "the server's words": faults.page(404, b"404 page not found\n"),
    "Status": faults.status(404),
}
NO_RECEIPT = {
    "login page": LOGIN_PAGE,
    "nothing": faults.page(204, b""),
    "{}": document(),
    "other JSON": document(status="Success"),
    "failed Status": document(kind="Status", status="Failure"),
    "another object": document(kind="ConfigMap", metadata={"name": "b", "uid": "1"}),
    "echo": faults.echo,
    "redirect": faults.page(302, b"", {"Location": "/login"}),
    **{f"{code} page": faults.page(code, b"<html>No</html>") for code in (403, 404, 409, 422)},
    "JSON error": document(403, message="Forbidden"),
}


def unread(result):
    return {each["resource"]: each["reason"] for each in result.report["unread"]}


def statuses(result):
    return [step["status"] for step in result.report["steps"]]


@pytest.fixture
def stats(cluster, api):
    """Registers a healthy aggregated API whose one type has the given verbs."""

    def register(*verbs):
        backend = Backend(cluster, "default/stats", ["stats.acme.io"])
        backend.verbs = list(verbs)
        cluster.cleanup.enter_context(backend)
        scenes.register_api(api, "stats.acme.io", backend.config, "Passed")
        until(lambda: "stats.acme" in cluster.run("kubectl", "api-resources", check=False).stdout)

    return register


@pytest.mark.parametrize("fault", NOT_FOUND.values(), ids=NOT_FOUND)
def test_404_for_a_whole_group_is_unread(api, proxy, proxied, fault):
    scenes.stuck_widget(api, "default/a")
    proxy.inject(fault, "/apis/acme.io(/.*)?")
    found = proxied.json("check")
    assert (found.code, unread(found)) == (3, {"widgets.acme.io": "not-found"})


def test_list_that_is_not_the_servers_is_unread(api, proxy, proxied):
    scenes.stuck_widget(api, "default/a")
    for fields in [
        {},
        {"kind": "List", "apiVersion": "v1", "metadata": {"resourceVersion": "1"}},
        {"kind": "PodList", "apiVersion": "v1", "metadata": {"resourceVersion": "1"}},
        {"kind": "PartialObjectMetadataList", "apiVersion": "meta.k8s.io/v1"},
    ]:
        proxy.inject(document(items=[], **fields), f"{WIDGETS}|/api/v1/secrets")
        found = proxied.json("check", "finalizers")
        assert (found.code, unread(found)) == (
            3,
            {"widgets.acme.io": "damaged", "secrets": "damaged"},
        ), fields


def test_crd_may_name_its_list_as_it_likes(api, proxy, proxied):
    crd = scenes.install_crd(api)
    api.patch(crd, {"spec": {"names": {"listKind": "Toolbox"}}})
    scenes.stuck_widget(api, "default/a")
    until(lambda: api.find(WIDGETS)["kind"] == "Toolbox")
    proxy.inject(faults.plain_json, WIDGETS)
    found = proxied.json("check", "finalizers", *AT_ONCE)
    assert (unread(found), len(found.findings(kind="Widget"))) == ({}, 1)


def test_object_is_gone_only_if_the_server_says_so_of_it(api, proxy, proxied):
    widget = scenes.live_widget(api, "default/a")
    assert proxied(*FIX).code == 0
    for fault in [
        *NOT_FOUND.values(),
        document(404, kind="Status", reason="NotFound", details={"name": "b"}),
        document(kind="Widget", metadata={"name": "b", "finalizers": [CLEANUP]}),
        faults.page(403, b"<html>No</html>"),
    ]:
        proxy.heal()
        proxy.inject(fault, "/apis/acme.io(/.*)?")
        undone = proxied.json("undo", "--yes")
        assert (undone.code, statuses(undone), proxy.writes) == (1, ["failed"], [])
        assert "meanwhile" not in undone.out
    assert api.finalizers(widget) == []


def test_probe_that_a_gateway_answers_says_nothing_of_the_backend(proxy, proxied, stats):
    stats("list", "delete")
    until(lambda: proxied("check", "apiservices").code == 0, "discovery")
    pages = [faults.page(code, b"<html>No</html>") for code in (403, 404, 502)]
    for fault in [*pages, LOGIN_PAGE, document(error="log in")]:
        proxy.inject(fault, "/apis/stats.acme.io/.*")
        found = proxied.json("check", "apiservices")
        assert (found.code, found.alarms, list(unread(found))) == (3, [], ["*.stats.acme.io"])


def test_dry_run_that_a_gateway_answers_has_no_verdict(proxy, proxied):
    invalid = json.dumps(objects.config_map("default/a") | {"data": {"no spaces": ""}})
    for name, fault in NO_RECEIPT.items():
        proxy.inject(fault, faults.is_dry_run)
        found = proxied.json("check", "manifests", "-f", "-", stdin=invalid)
        assert (found.code, unread(found)) == (3, {"configmaps": "unanswered"}), name
        assert not found.findings(code="manifest-rejected"), name


@pytest.mark.parametrize("name", ["login page", "{}", "409 page"])
def test_write_that_a_gateway_swallows_is_not_done(api, proxy, proxied, name):
    widget = scenes.live_widget(api, "default/a")
    proxy.inject(NO_RECEIPT[name], faults.is_write)
    fixed = proxied.json(*FIX)
    assert (fixed.code, statuses(fixed), api.finalizers(widget)) == (1, ["failed"], [CLEANUP])

    proxy.heal()
    assert proxied(*FIX).code == 0
    proxy.inject(NO_RECEIPT[name], faults.is_write)
    undone = proxied.json("undo", "--yes")
    assert (undone.code, statuses(undone), api.finalizers(widget)) == (1, ["failed"], [])
    assert "meanwhile" not in fixed.out + undone.out


def test_write_that_was_made_behind_a_login_page_is_done(api, proxy, proxied):
    def make_it_and_hide_the_answer(request):
        request.forward()
        return LOGIN_PAGE(request)

    widget = scenes.live_widget(api, "default/a")
    proxy.inject(make_it_and_hide_the_answer, faults.is_write)
    assert (statuses(proxied.json(*FIX)), api.finalizers(widget)) == (["applied"], [])
    undone = proxied.json("undo", "--yes")
    assert (statuses(undone), api.finalizers(widget)) == (["applied"], [CLEANUP])
    assert len(proxy.writes) == 2


def test_undo_reads_back_what_it_restored(api, proxy, proxied):
    widget = scenes.live_widget(api, "default/a")
    assert proxied(*FIX).code == 0
    strip = faults.then(lambda: api.patch(widget, {"metadata": {"finalizers": None}}))
    proxy.inject(strip, faults.is_write)
    undone = proxied.json("undo", "--yes")
    assert (undone.code, statuses(undone)) == (1, ["reverted"])

    proxy.heal()
    proxy.inject(faults.status(500), lambda sent: sent.method == "GET" and proxy.writes)
    undone = proxied.json("undo", "--yes")
    assert (undone.code, statuses(undone), api.finalizers(widget)) == (1, ["failed"], [CLEANUP])


@pytest.mark.parametrize(
    ("verbs", "code"), [(("create", "list"), 0), (("delete", "list"), 3), (("list", "patch"), 3)]
)
def test_type_that_stores_nothing_is_not_swept(proxy, proxied, stats, verbs, code):
    stats(*verbs)
    until(lambda: proxied("check", "apiservices").code == 0, "discovery")
    lists = proxy.inject(document(kind="Status", status="Success"), ".*/v1/stats")
    assert (proxied("check").code, bool(lists)) == (code, code == 3)
