import json

from tests.conftest import AT_ONCE, HARMLESS, exit_code
from tests.lab import fault_proxy, objects, scenes
from tests.lab.scenes import CLEANUP

GONE = objects.client_config("kube-system/stats")


def fix_a_stale_api(api, kdoctor):
    registration = scenes.register_api(api, "stats.acme.io", GONE, "ServiceNotFound")
    run = kdoctor.json("fix", "--yes", *AT_ONCE).report["run"]
    assert not api.get(registration)
    return registration, run


def test_undo_restores_an_api_service_once(api, kdoctor):
    registration, run = fix_a_stale_api(api, kdoctor)
    assert run in kdoctor("undo", "--list").out
    assert kdoctor("undo").code == 2
    assert kdoctor.json("undo", "--dry-run").steps("planned")
    assert not api.get(registration)

    terminal = kdoctor.at_terminal("undo")
    terminal.expect_exact("[y/N]")
    terminal.sendline("y")
    assert exit_code(terminal) == 0
    assert api.get(registration)["spec"] == registration["spec"]

    again = kdoctor.json("undo", run, "--yes")
    assert (again.code, again.steps("applied")) == (0, [])


def test_undo_never_overwrites_something_newer(api, kdoctor):
    widget = scenes.live_widget(api)
    configuration = scenes.install_webhooks(
        api, "acme", objects.webhook("a.acme.io", GONE), refusing=widget
    )
    registration = scenes.register_api(api, "stats.acme.io", GONE, "ServiceNotFound")
    assert kdoctor("fix", "--yes", "--include-live", *HARMLESS, *AT_ONCE).code == 0

    api.delete(widget)
    moved = objects.client_config("default/new")
    newer = [
        scenes.live_widget(api, finalizers=()),
        scenes.install_webhooks(
            api, "acme", objects.webhook("b.acme.io", moved, failurePolicy="Ignore")
        ),
    ]
    api.create(objects.api_service("stats.acme.io", moved))
    undone = kdoctor.json("undo", "--yes")
    assert ["newer" in step["reason"] for step in undone.steps("unneeded")] == [True] * 3
    assert [api.get(widget), api.get(configuration)] == newer
    assert api.get(registration)["spec"]["service"] == moved["service"]


def test_undo_keeps_finalizers_that_came_later(api, kdoctor):
    widget = scenes.live_widget(api, finalizers=[CLEANUP, "acme.io/audit"])
    kdoctor("fix", "--yes", "--include-live", *HARMLESS, "--harmless=acme.io/audit", *AT_ONCE)
    api.patch(widget, {"metadata": {"finalizers": ["vault.dev/backup"]}})
    assert kdoctor("undo", "--yes").code == 0
    assert sorted(api.finalizers(widget)) == ["acme.io/audit", CLEANUP, "vault.dev/backup"]


def test_undo_fails_if_a_reversible_step_is_refused(api, kdoctor):
    widget = scenes.live_widget(api)
    kdoctor("fix", "--yes", "--include-live", *HARMLESS, *AT_ONCE)
    scenes.install_webhooks(api, "acme", objects.webhook("a.acme.io", GONE), refusing=widget)
    undone = kdoctor.json("undo", "--yes")
    assert (undone.code, "a.acme.io" in undone.steps("refused")[0]["reason"]) == (1, True)


def test_undo_refuses_another_clusters_run(api, kdoctor, tmp_path):
    registration, run = fix_a_stale_api(api, kdoctor)
    header = tmp_path / "state" / "runs" / run / "run.json"
    header.write_text(json.dumps(json.loads(header.read_text()) | {"clusterUid": "another"}))
    for arguments, cause in [((run,), "another cluster"), ((), "No run"), (("nope",), "no run")]:
        refused = kdoctor("undo", *arguments, "--yes")
        assert (refused.code, cause in refused.err) == (2, True)
    assert not api.get(registration)


def two_dead_webhooks(api):
    scenes.install_crd(api)
    hooks = (objects.webhook(f"{name}.acme.io", GONE) for name in "ab")
    return scenes.install_webhooks(api, "acme", *hooks)


def test_a_removal_that_was_tried_twice_is_undone_once(api, proxy, proxied):
    configuration = two_dead_webhooks(api)
    proxy.inject(fault_proxy.status(503), fault_proxy.is_write, times=1)
    assert proxied("fix", "--yes", "--webhook", "a.acme.io", *AT_ONCE).code == 0
    assert proxied("undo", "--yes").code == 0
    assert api.get(configuration)["webhooks"] == configuration["webhooks"]


def test_runs_are_undone_one_after_another(api, kdoctor):
    configuration = two_dead_webhooks(api)
    fixes = [kdoctor.json("fix", "--yes", "--webhook", f"{n}.acme.io", *AT_ONCE) for n in "ab"]
    assert not api.get(configuration)
    for fixed in reversed(fixes):
        assert kdoctor("undo", fixed.report["run"], "--yes").code == 0
    assert api.get(configuration)["webhooks"] == configuration["webhooks"]
