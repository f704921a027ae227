"""What `fix` and `undo` say as they work, at 80 columns."""

import re

from tests.conftest import AT_ONCE, HARMLESS, exit_code
from tests.lab import fault_proxy, objects, scenes

CROSSPLANE = "finalizer.managedresource.crossplane.io"


def behind_a_dead_webhook(api, *finalizers):
    widget = scenes.stuck_widget(api, finalizers=finalizers or [scenes.CLEANUP])
    hook = objects.webhook("guard.acme.io", objects.client_config("ops/guard"))
    return widget, scenes.install_webhooks(api, "acme", hook, refusing=widget)


def test_steps_run_in_the_order_of_their_numbers(api, proxy, proxied):
    behind_a_dead_webhook(api)
    # The same repair as for the widget, but this one has nothing to wait for.
    api.delete(api.create(objects.config_map("shop/free", finalizers=[scenes.CLEANUP])))
    out = proxied("fix", "--yes", *HARMLESS, *AT_ONCE).out
    planned = re.findall(r"(?m)^ (\d)\. .*\n +On: .*\b(\w+)$", out)
    written = [request.path.rpartition("/")[2] for request in proxy.writes]
    assert [name for _, name in planned] == written
    assert re.findall(r"(?m)^Done: .* \(step (\d)\)", out) == ["1", "2", "3"]


def test_a_result_shows_before_the_next_step_is_made(api, proxy, proxied):
    widget, _ = behind_a_dead_webhook(api)
    proxy.inject(fault_proxy.hang, lambda request: request.persists and "widgets" in request.path)
    terminal = proxied.at_terminal("fix", "--yes", *HARMLESS, *AT_ONCE, NO_COLOR="1")
    terminal.expect(r"Done: Remove the webhook.*\(step 1\)")
    assert api.get(widget)
    terminal.sendintr()
    assert exit_code(terminal) == 130


def test_a_prompt_names_its_step_and_a_declined_one_is_not_waited_for(api, kdoctor):
    bucket = scenes.stuck_widget(api, "shop/bucket", [CROSSPLANE])
    routine = scenes.stuck_widget(api)
    api.delete(objects.crd())
    terminal = kdoctor.at_terminal("fix", *HARMLESS, *AT_ONCE, NO_COLOR="1")
    terminal.expect_exact("Step 1: Apply 1 routine change to lab? [y/N] ")
    terminal.sendline("y")
    terminal.expect_exact("Step 2: Type its name (bucket) to apply; Enter skips: ")
    terminal.sendline("")
    assert exit_code(terminal) == 1
    assert "Waiting for" not in terminal.before
    assert re.search(r"Declined: .*\s+\(step\s+2\)", terminal.before)
    assert (api.get(routine), bool(api.get(bucket))) == (None, True)


def test_each_answer_counts_for_its_own_step(api, kdoctor):
    bucket = scenes.stuck_widget(api, "shop/bucket", [CROSSPLANE])
    widget = scenes.stuck_widget(api)
    settings = api.create(objects.config_map("shop/settings", finalizers=["acme.io/other"]))
    api.delete(settings)
    flags = ("fix", *HARMLESS, "--harmless", "acme.io/other", *AT_ONCE)

    terminal = kdoctor.at_terminal(*flags, NO_COLOR="1")
    terminal.expect_exact("Apply 2 routine changes to lab? [y/N] ")
    terminal.sendeof()
    assert exit_code(terminal) == 1
    assert "Type its name" not in terminal.before
    assert terminal.before.splitlines()[-2:] == [
        "Result: Nothing was changed.",
        "Not done: 3 changes declined.",
    ]

    terminal = kdoctor.at_terminal(*flags, NO_COLOR="1")
    terminal.expect_exact("[y/N] ")
    terminal.sendline("n")
    terminal.expect_exact("Type its name (bucket)")
    terminal.sendline("bucket")
    assert exit_code(terminal) == 1
    assert terminal.before.splitlines()[-2:] == [
        "Result: 1 change made.",
        "Not done: 2 changes declined.",
    ]
    assert [bool(api.get(each)) for each in (bucket, widget, settings)] == [False, True, True]

    terminal = kdoctor.at_terminal(*flags, NO_COLOR="1")
    terminal.expect_exact("[y/N] ")
    terminal.sendline("each")
    for _ in range(2):
        terminal.expect_exact("Apply 1 routine change to lab? [y/N] ")
        terminal.sendline("y" if "Widget shop/a" in terminal.before else "n")
    assert exit_code(terminal) == 1
    assert [bool(api.get(each)) for each in (widget, settings)] == [False, True]


def test_a_step_that_needs_a_declined_one_is_not_asked_about(api, kdoctor):
    api.create(objects.service("default/guard"))  # so that the webhook may come back
    widget = scenes.stuck_widget(api, finalizers=[CROSSPLANE])
    hook = objects.webhook("guard.acme.io", objects.client_config("default/guard"))
    scenes.install_webhooks(api, "acme", hook, refusing=widget)
    terminal = kdoctor.at_terminal("fix", *HARMLESS, *AT_ONCE, NO_COLOR="1")
    terminal.expect_exact("Step 1: Type its name (acme)")
    assert " 2. Remove the finalizer" in terminal.before
    terminal.sendline("")
    assert exit_code(terminal) == 1
    assert "Step 2" not in terminal.before
    assert api.get(widget)


def test_the_list_of_runs_says_what_each_changed(api, kdoctor):
    scenes.stuck_widget(api)
    kdoctor("fix", "--yes", *HARMLESS, *AT_ONCE)
    assert "Remove the finalizer acme.io/cleanup: Widget shop/a" in kdoctor("undo", "--list").out
    (run,) = kdoctor.json("undo", "--list").report
    assert (run["changes"], run["changed"][0]["objects"][0]["name"]) == (1, "a")


def test_a_webhook_that_fails_open_is_a_footnote_only_where_webhooks_are_the_question(api, kdoctor):
    scenes.stuck_widget(api)
    hook = objects.webhook("audit.acme.io", {"url": "https://127.0.0.1:1"})
    api.create(objects.webhook_configuration("acme", hook | {"failurePolicy": "Ignore"}))
    footnote = "Not tested: ValidatingWebhookConfiguration acme"
    assert footnote in kdoctor("check", *AT_ONCE).text
    assert footnote not in kdoctor("why", "widget/a", "-n", "shop", *AT_ONCE).text
    assert footnote not in kdoctor("fix", "finalizers", "--dry-run", *HARMLESS, *AT_ONCE).text
