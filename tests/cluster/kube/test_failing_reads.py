"""Reads that fail: a run recovers or says what it missed, and never acts on what it did not see."""

import json
import re
import sys
import threading
import time
from dataclasses import replace

import pytest

from tests.conftest import AT_ONCE, HARMLESS, exit_code
from tests.lab import fault_proxy as faults
from tests.lab import objects, scenes
from tests.lab.backend import Backend
from tests.lab.scenes import CLEANUP
from tests.lab.waiting import until

WIDGETS = "/apis/acme.io/v1/widgets"
WIDGET = "/apis/acme.io/v1/namespaces/default/widgets/a"
ROOTS = "/apis?"
IMPATIENT = ("--request-timeout", "4s")
GONE = objects.client_config("kube-system/stats")
NOT_FOUND_PAGE = faults.page(404, b"default backend - 404")

# Each with the reason that is given when it lasts.
RETRIED = {
    "429": (faults.status(429, {"Retry-After": "1"}), "throttled"),
    "500": (faults.status(500), "server-error"),
    "502 page": (faults.page(502, b"<h1>Bad Gateway \xff</h1>"), "server-error"),
    "503": (faults.status(503), "unavailable"),
    "504": (faults.status(504), "timeout"),
    "reset": (faults.reset, "connection"),
    "broken framing": (faults.break_off, "connection"),
    "cut JSON": (faults.cut_json, "damaged"),
    "cut gzip": (faults.cut_gzip, "damaged"),
    "200 page": (faults.page(200, b"<h1>Please log in</h1>"), "damaged"),
    "200 Status": (faults.status(200), "damaged"),
    "200 {}": (faults.page(200, b"{}"), "damaged"),
}
NOT_RETRIED = {
    "hang": (faults.hang, "timeout"),
    "trickle": (faults.trickle, "timeout"),
    "dripping headers": (faults.drip_headers, "timeout"),
    "stalled body": (faults.stall, "timeout"),
    "429 for an hour": (faults.status(429, {"Retry-After": "3600"}), "throttled"),
    "401": (faults.status(401), "unauthorized"),
    "empty 403, marked as gzip": (faults.page(403, b"", {"Content-Encoding": "gzip"}), "forbidden"),
    "404 page": (NOT_FOUND_PAGE, "not-found"),
}


def unread(result):
    return {each["resource"]: each["reason"] for each in result.report["unread"]}


def codes(result):
    return [finding["code"] for finding in result.report["findings"]]


def statuses(result):
    return [step["status"] for step in result.report["steps"]]


def widget_names(result):
    return sorted(each["object"]["name"] for each in result.findings(kind="Widget"))


@pytest.fixture
def widget(api):
    """Stuck, and listed at least once: a new type is throttled until its cache has filled."""
    stuck = scenes.stuck_widget(api, "default/a")
    until(lambda: "deletionTimestamp" in str(api.find(f"{WIDGETS}?resourceVersion=0")))
    return stuck


@pytest.mark.parametrize("name", RETRIED | NOT_RETRIED)
def test_fault_is_overcome_or_owned_up_to(proxy, proxied, widget, name):
    fault, reason = (RETRIED | NOT_RETRIED)[name]
    patience = IMPATIENT if name in NOT_RETRIED and reason == "timeout" else ()

    def check(paths, **how_often):
        proxy.heal()
        proxy.inject(faults.plain_json, ROOTS)
        hits = [proxy.inject(fault, path, **how_often) for path in paths]
        result = proxied("check", "-o", "json", *patience)
        assert all(1 <= len(each) <= (11 if name in RETRIED else 1) for each in hits)
        return result

    # What is not retried is asked for once, so it makes no difference whether it would pass.
    if name in RETRIED:
        passing = check(["/apis", "/apis/apps/v1", "/apis/apps/v1/deployments", WIDGETS], times=1)
        assert (passing.code, unread(passing)) == (1, {})
        assert codes(passing) == ["finalizer-controller-gone", "leftover-crd"]

    lasting = check(["/apis/batch/v1", WIDGETS])
    assert (lasting.code, lasting.report["complete"]) == (3, False)
    assert unread(lasting).items() >= {"widgets.acme.io": reason, "*.batch": "discovery"}.items()

    no_discovery = check(["/apis"])
    assert (no_discovery.code, no_discovery.out) == (2, "")
    assert proxy.server in no_discovery.err


def test_fix_waits_for_discovery_to_drop_a_group_whose_last_crd_has_gone(api, proxy, proxied):
    scene = scenes.half_remove_an_operator(api)
    first, stale = [], []

    def lagging(request):
        reply = faults.plain_json(request)
        first.append(reply)
        if api.get(scene.crd) or len(stale) == 6:
            return reply
        stale.append(request)
        return first[0]

    proxy.inject(lagging, "/apis")
    fixed = proxied.json("fix", "finalizers", "--yes", *AT_ONCE)
    assert len(stale) == 6
    assert (fixed.code, statuses(fixed), unread(fixed)) == (0, ["applied"] * 3, {})


def test_retry_after_is_honoured(proxy, proxied):
    arrivals = []
    proxy.on_arrival = lambda r: r.path == "/apis" and arrivals.append(time.monotonic())
    proxy.inject(faults.status(429, {"Retry-After": "1"}), "/apis", times=1)
    assert proxied("check", "apiservices").code == 0
    throttled, again = arrivals
    assert again - throttled >= 1


@pytest.mark.parametrize(
    "fault",
    [faults.status(429), faults.page(429, b"Slow down", {"Retry-After": "0"})],
    ids=["server", "gateway"],
)
def test_as_patient_as_kubectl(proxy, proxied, fault):
    hits = proxy.inject(fault, "/apis", times=10)
    assert (proxied("check", "apiservices").code, len(hits)) == (0, 10)


def test_retry_after_may_outlast_the_timeout_of_one_request(proxy, proxied):
    hits = proxy.inject(faults.status(503, {"Retry-After": "1"}), "/apis", times=7)
    assert (proxied("check", "apiservices", *IMPATIENT).code, len(hits)) == (0, 7)


@pytest.mark.parametrize("aggregated_discovery", [True, False])
def test_type_deleted_in_mid_run_is_not_missed(api, proxy, proxied, aggregated_discovery):
    if not aggregated_discovery:
        proxy.inject(faults.plain_json, ROOTS)
    crd = scenes.install_crd(api)

    def remove_the_type():
        api.delete(crd)
        until(lambda: not api.find("/apis/acme.io/v1") and not api.find(WIDGETS))

    hits = proxy.inject(faults.first(remove_the_type), WIDGETS, times=1)
    assert (proxied("check").code, len(hits)) == (0, 1)


def test_helm_record_that_cannot_be_read(cluster, proxy, proxied, tmp_path):
    (tmp_path / "chart").mkdir()
    (tmp_path / "chart/Chart.yaml").write_text("{apiVersion: v2, name: shop, version: 1.0.0}")
    cluster.run("helm", "install", "shop", tmp_path / "chart")
    record = ".*/secrets/sh.helm.release.v1.shop.v1"

    hits = proxy.inject(faults.cut_json, record, times=1)
    assert (proxied("check", "helm").code, len(hits)) == (0, 1)
    proxy.inject(NOT_FOUND_PAGE, record)
    found = proxied.json("check", "helm")
    assert (found.code, unread(found)) == (3, {"secrets": "not-found"})


def one_to_a_page(request):
    query = {key: value for key, value in request.query.items() if key != "resourceVersion"}
    return replace(request, query=query | {"limit": 1}).forward()


@pytest.mark.parametrize("resumable", [True, False])
def test_list_that_expires_halfway(api, proxy, proxied, resumable):
    for name in "abc":
        scenes.stuck_widget(api, f"default/{name}")

    def expire(request):
        token = {"continue": request.query["continue"]} if resumable else {}
        return faults.status(410, **token)(request)

    def is_later_page(request):
        return request.path == WIDGETS and "continue" in request.query

    pages = proxy.inject(one_to_a_page, WIDGETS)
    expired = proxy.inject(expire, is_later_page, after=1, times=1)
    found = proxied.json("check")
    assert (widget_names(found), unread(found), len(expired)) == (["a", "b", "c"], {}, 1)
    assert len([page for page in pages if "continue" in page.query]) == (2 if resumable else 3)

    proxy.inject(expire, is_later_page)
    found = proxied.json("check")
    assert (found.code, unread(found)) == (3, {"widgets.acme.io": "expired"})


def test_list_that_never_ends(proxy, proxied):
    same_page = {
        "kind": "SecretList",
        "metadata": {"continue": "again", "resourceVersion": "1"},
        "items": [],
    }
    proxy.inject(faults.page(200, json.dumps(same_page).encode()), "/api/v1/secrets")
    found = proxied.json("check")
    assert (found.code, unread(found)) == (3, {"secrets": "damaged"})


def test_server_without_metadata_lists_or_aggregated_discovery(api, proxy, proxied, widget):
    api.delete(api.create(objects.secret("default/db", finalizers=[CLEANUP])))
    usual = proxied.json("check")

    proxy.inject(faults.plain_json, ROOTS)
    refused = proxy.inject(faults.status(406), lambda r: "PartialObject" in r.headers["accept"])
    plain = proxied.json("check")
    assert refused
    assert "/apis/apps/v1" in [request.path for request in proxy.log]
    assert (codes(plain), unread(plain)) == (codes(usual), {})
    assert len(plain.alarms) == 2


@pytest.mark.parametrize("source", ["tokenFile", "exec"])
@pytest.mark.parametrize("renewed", [True, False])
def test_token_that_expires_in_mid_run(cluster, proxy, proxied, widget, tmp_path, source, renewed):
    token = tmp_path / "token"
    token.write_text("short-lived")
    plugin = (
        "import json, sys; print(json.dumps({'apiVersion': 'client.authentication.k8s.io/v1',"
        "'kind': 'ExecCredential', 'status': {'token': open(sys.argv[1]).read()}}))"
    )
    logins = {
        "tokenFile": str(token),
        "exec": {
            "apiVersion": "client.authentication.k8s.io/v1",
            "command": sys.executable,
            "args": ["-Sc", plugin, str(token)],
            "interactiveMode": "Never",
        },
    }
    config = json.loads(proxy.kubeconfig.read_text())
    config["users"][0]["user"] = {source: logins[source]}
    proxy.kubeconfig.write_text(json.dumps(config))

    def still_valid(request):
        if renewed and request.path == "/version":
            token.write_text(cluster.tokens["admin"])
        admin = {"authorization": f"Bearer {cluster.tokens['admin']}"}
        return replace(request, headers=request.headers | admin).forward()

    proxy.inject(still_valid, lambda r: "short-lived" in r.headers["authorization"], times=12)
    found = proxied.json("check")
    if renewed:
        assert (widget_names(found), unread(found)) == (["a"], {})
    else:
        assert (found.code, unread(found)["widgets.acme.io"]) == (3, "unauthorized")


@pytest.mark.parametrize("fault", [faults.status(401), faults.reset], ids=["401", "reset"])
def test_api_that_could_not_be_probed_is_not_called_healthy(cluster, api, proxy, proxied, fault):
    backend = cluster.cleanup.enter_context(Backend(cluster, "default/stats", ["stats.acme.io"]))
    scenes.register_api(api, "stats.acme.io", backend.config, "Passed")
    until(lambda: proxied("check", "apiservices").code == 0, "discovery")

    proxy.inject(fault, "/apis/stats.acme.io/v1")
    found = proxied.json("check", "apiservices")
    assert (found.code, list(unread(found))) == (3, ["*.stats.acme.io"])


def test_dry_run_without_an_answer_is_no_all_clear(proxy, proxied):
    manifest = json.dumps(objects.config_map("default/a"))
    hits = proxy.inject(faults.reset, faults.is_dry_run, times=1)
    found = proxied.json("check", "manifests", "-f", "-", stdin=manifest)
    assert (found.code, found.report["untested"], len(hits)) == (0, [], 1)

    proxy.inject(faults.status(503), faults.is_dry_run)
    found = proxied.json("check", "manifests", "-f", "-", stdin=manifest)
    assert (found.code, list(unread(found))) == (3, ["configmaps"])


def is_group_discovery(request):
    return re.fullmatch("/apis/[^/]+/[^/]+", request.path)


def is_swept_core_type(request):
    cached = "resourceVersion" in request.query
    return cached and re.fullmatch(r"/api/v1/(?!namespaces)\w+", request.path)


@pytest.mark.parametrize("where", [is_group_discovery, is_swept_core_type])
def test_hanging_requests_wait_side_by_side(proxy, proxied, where):
    more_than_the_usual_lanes = 12
    all_there = threading.Barrier(more_than_the_usual_lanes, timeout=25)
    proxy.inject(faults.plain_json, ROOTS)
    hits = proxy.inject(faults.first(all_there.wait), where, times=all_there.parties)
    assert proxied("check", "finalizers").code == 0
    assert (len(hits), all_there.broken) == (all_there.parties, False)


def test_hanging_aggregated_apis_share_one_timeout(cluster, api, proxy, proxied, widget):
    groups = [f"{name}.acme.io" for name in ("stats", "meters", "gauges")]
    backend = cluster.cleanup.enter_context(Backend(cluster, "default/stats", groups))
    for group in groups:
        scenes.register_api(api, group, backend.config, "Passed")
    until(lambda: not unread(proxied.json("check")), "discovery")

    backend.hangs = True
    together = []

    def count_them():
        together.append(sum(each.path.endswith("/v1/stats") for each in list(proxy.in_flight)))

    lists = proxy.inject(faults.first(count_them), ".*/v1/stats")
    found = proxied.json("check", *IMPATIENT)
    assert set(unread(found)) >= {f"stats.{group}" for group in groups}
    assert widget_names(found) == ["a"]
    assert (len(lists), max(together)) == (3, 3)


@pytest.mark.parametrize(
    "command", [["apiservices"], ["requirements", "--require-crd", "widgets.acme.io"]]
)
def test_narrow_checks_do_not_sweep(api, proxy, proxied, command):
    scenes.install_crd(api)
    assert proxied("check", *command).code == 0
    lists = {
        request.path.rpartition("/")[2] for request in proxy.log if request.path.count("/") > 3
    }
    assert lists <= {"apiservices", "customresourcedefinitions"}
    assert not [request for request in proxy.log if request.path.startswith("/api/v1/")]


def test_looking_sends_no_real_write(api, proxy, proxied, widget):
    scenes.live_widget(api, "default/live")
    scenes.register_api(api, "stats.acme.io", GONE, "ServiceNotFound")
    hook = objects.webhook("a.acme.io", GONE, groups=["other.io"])
    scenes.install_webhooks(api, "acme", hook)

    proxied("check", *AT_ONCE)
    proxied("check", "-f", "-", stdin=json.dumps(objects.config_map("default/a")))
    proxied("why", "widget/live", "-n", "default")
    proxied("why", "crd/widgets.acme.io")
    tried = proxied.json("fix", "--dry-run", "--yes", "--include-live", *HARMLESS, *AT_ONCE)
    assert tried.steps("planned")
    assert {each.method for each in proxy.log if faults.is_dry_run(each)} >= {"PATCH", "DELETE"}
    assert proxy.writes == []


MISLEADING = {
    "500": faults.status(500),
    "404 page": NOT_FOUND_PAGE,
    "200 {}": faults.page(200, b"{}"),
}
misleading = pytest.mark.parametrize("fault", MISLEADING.values(), ids=MISLEADING)


@misleading
def test_unread_controller_is_not_gone(api, proxy, proxied, widget, fault):
    scenes.install_operator(api)
    for where in ("/apis/apps/v1/deployments", "/apis/apps/v1", ".*/clusterrolebindings"):
        proxy.heal()
        proxy.inject(faults.plain_json, ROOTS)
        proxy.inject(fault, where)
        fixed = proxied.json("fix", "--yes", *HARMLESS, *AT_ONCE)
        assert (fixed.code != 0, fixed.findings(controller="gone"), proxy.writes) == (True, [], [])


@misleading
def test_unread_service_is_not_gone(api, proxy, proxied, fault):
    api.create(objects.service("kube-system/stats"))
    scenes.register_api(api, "stats.acme.io", GONE, "EndpointsNotFound MissingEndpoints")
    scenes.install_webhooks(api, "acme", objects.webhook("a.acme.io", GONE))

    proxy.inject(fault, "/api/v1/services")
    fixed = proxied.json("fix", "apiservices", "webhooks", "--yes", *AT_ONCE)
    assert (fixed.code, proxy.writes) == (1, [])
    assert not [code for code in codes(fixed) if "gone" in code]


@misleading
def test_unread_object_is_not_gone(api, proxy, proxied, widget, fault):
    proxy.inject(fault, lambda request: request.path == WIDGET and request.method == "GET")
    fixed = proxied.json("fix", "--yes", *HARMLESS, *AT_ONCE)
    assert (fixed.code, statuses(fixed), proxy.writes) == (1, ["failed"], [])


def test_fault_that_can_no_longer_be_seen_is_not_cured(api, proxy, proxied, widget):
    proxy.inject(faults.status(500), faults.is_write)
    proxy.inject(faults.status(500), lambda request: request.path == WIDGETS and proxy.writes)
    fixed = proxied.json("fix", "--yes", *HARMLESS, *AT_ONCE)
    assert (fixed.code, statuses(fixed)) == (1, ["failed"])


def test_blind_second_look_does_not_make_a_repair_unneeded(api, proxy, proxied, widget):
    terminal = proxied.at_terminal("fix", *HARMLESS, *AT_ONCE)
    terminal.expect_exact("[y/N]")
    proxy.inject(faults.status(500), WIDGETS)
    terminal.sendline("y")
    assert (exit_code(terminal) != 0, proxy.writes) == (True, [])
    assert "Not needed" not in terminal.before


def test_write_without_effect_is_not_done_because_the_last_look_failed(proxy, proxied, widget):
    proxy.inject(faults.page(200, json.dumps(widget).encode()), faults.is_write)
    proxy.inject(faults.status(500), lambda request: request.path == WIDGETS and proxy.writes)
    fixed = proxied.json("fix", "--yes", *HARMLESS, *AT_ONCE)
    assert (fixed.code, statuses(fixed)) == (1, ["reverted"])


def test_undo_does_not_take_failed_discovery_for_a_removed_type(api, proxy, proxied):
    held = api.create(objects.deployment("default/a"))
    api.patch(held, {"metadata": {"finalizers": [CLEANUP]}})
    assert proxied("fix", "--yes", "--include-live", *HARMLESS, *AT_ONCE).code == 0

    proxy.inject(faults.plain_json, ROOTS)
    proxy.inject(faults.status(500), "/apis/apps/v1")
    undone = proxied.json("undo", "--yes")
    assert (undone.code, statuses(undone), api.finalizers(held)) == (1, ["failed"], [])
