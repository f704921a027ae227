"""`fix --save-plan` and `fix --plan`."""

import json
from pathlib import Path

import pytest

from tests.conftest import AT_ONCE, HARMLESS
from tests.lab import objects, scenes
from tests.lab.scenes import CLEANUP

CROSSPLANE = "finalizer.managedresource.crossplane.io"
SAVE = ("fix", *AT_ONCE, "--save-plan", "plan.json", *HARMLESS)
APPLY = ("fix", "--plan", "plan.json")


def plan():
    return json.loads(Path("plan.json").read_text())


def edit(**changes):
    Path("plan.json").write_text(json.dumps(plan() | changes))


def statuses(result):
    return {step["object"]["name"]: step["status"] for step in result.report["steps"]}


@pytest.mark.core
def test_saving_changes_nothing_and_applying_needs_no_terminal(api, proxy, proxied, kdoctor):
    routine = scenes.stuck_widget(api)
    risky = scenes.stuck_widget(api, "shop/bucket", [CROSSPLANE])
    saved = proxied(*SAVE, "--yes")
    assert "To apply it: kdoctor fix --plan plan.json" in saved.out
    assert (proxy.writes, Path("state").exists()) == ([], False)
    assert [step["object"]["name"] for step in plan()["steps"]] == ["a"]

    applied = kdoctor.json(*APPLY)  # at another address
    assert statuses(applied) == {"a": "applied", "bucket": "withheld"}
    assert (api.get(routine), bool(api.get(risky))) == (None, True)
    assert Path(applied.steps("applied")[0]["backup"]).exists()


def test_only_the_plans_steps_that_still_hold_are_applied(api, kdoctor):
    names = ("kept", "gone", "replaced", "struck", "owner")
    kept, gone, replaced, struck, owner = (scenes.stuck_widget(api, f"shop/{n}") for n in names)
    kdoctor(*SAVE)
    edit(steps=[step for step in plan()["steps"] if step["object"]["name"] != "struck"])
    for each in (gone, replaced):
        api.patch(each, {"metadata": {"finalizers": None}})
    scenes.stuck_widget(api, "shop/replaced")
    new = scenes.stuck_widget(api, "shop/new")
    api.create(objects.claim("shop/data", owners=[owner]))

    applied = kdoctor.json(*APPLY)
    left = dict.fromkeys(("replaced", "struck", "owner", "new"), "withheld")
    assert (applied.code, statuses(applied)) == (1, {"kept": "applied", "gone": "unneeded"} | left)
    assert not api.get(kept)
    assert all(map(api.get, (replaced, struck, owner, new)))


def test_a_controller_that_has_come_back_keeps_its_finalizer(api, kdoctor):
    widget = scenes.stuck_widget(api)
    kdoctor(*SAVE)
    scenes.install_operator(api)
    assert not kdoctor.json(*APPLY).steps("applied")
    assert api.finalizers(widget) == [CLEANUP]


def test_a_forced_step_holds_only_for_the_risks_that_were_shown(api, kdoctor):
    same, grown = (scenes.stuck_widget(api, f"shop/{n}", [CROSSPLANE]) for n in ("same", "grown"))
    kdoctor(*SAVE, "--force", "--finalizer", CROSSPLANE)
    api.create(objects.claim("shop/data", owners=[grown]))
    assert statuses(kdoctor.json(*APPLY)) == {"same": "applied", "grown": "withheld"}
    assert (api.get(same), bool(api.get(grown))) == (None, True)


def test_a_chain_is_applied_in_order_and_can_be_undone(api, kdoctor):
    widget = scenes.stuck_widget(api)
    hook = objects.webhook("guard.acme.io", objects.client_config("ops/guard"))
    configuration = scenes.install_webhooks(api, "acme", hook, refusing=widget)
    kdoctor(*SAVE, "finalizers", "-n", "shop")
    assert [step["object"]["name"] for step in plan()["steps"]] == ["acme", "a"]

    assert len(kdoctor.json(*APPLY, "--dry-run").steps("planned")) == 2
    assert api.get(widget)
    assert kdoctor(*APPLY, "finalizers", "-n", "shop").code == 0
    assert not api.get(widget)
    again = kdoctor.json(*APPLY)
    assert (again.code, statuses(again)) == (0, {"acme": "unneeded", "a": "unneeded"})
    kdoctor("undo", "--yes")
    assert api.get(configuration)["webhooks"]


def test_a_reader_can_save_a_plan_with_its_configuration(api, kdoctor, with_role):
    widget = scenes.stuck_widget(api, finalizers=["acme.io/delete-bucket"])
    Path("own.yaml").write_text("finalizers: [{name: acme.io/*, risk: bookkeeping}]")
    with_role()(*SAVE, "--config", "own.yaml")
    assert plan()["clusterUid"] == api.get(objects.namespace("kube-system"))["metadata"]["uid"]
    assert kdoctor(*APPLY).code == 0
    assert not api.get(widget)


def test_a_step_that_was_not_looked_at_does_not_pass_for_done(api, kdoctor):
    widget = scenes.stuck_widget(api)
    kdoctor(*SAVE)
    Path("own.yaml").write_text("ignore: [{check: finalizers, reason: not now}]")
    for flag in ("--skip=finalizers", "--exclude=widgets", "--config=own.yaml"):
        assert statuses(kdoctor.json(*APPLY, flag)) == {"a": "withheld"}
    assert api.get(widget)


def test_no_write_is_taken_from_the_file(api, kdoctor):
    widget, live = scenes.stuck_widget(api), scenes.live_widget(api, "shop/live")
    kdoctor(*SAVE)
    (step,) = plan()["steps"]
    target = step["object"] | {"name": "live", "uid": live["metadata"]["uid"]}
    edit(steps=[step | {"operation": {"type": "delete-object", "target": target}}])
    assert statuses(kdoctor.json(*APPLY)) == {"a": "withheld"}
    assert api.get(widget)
    assert "deletionTimestamp" not in api.get(live)["metadata"]


def test_refusals(api, kdoctor):
    widget = scenes.stuck_widget(api)

    def error(*arguments):
        refused = kdoctor(*arguments)
        assert refused.code == 2
        return refused.err

    assert "Cannot write the plan" in error("fix", "--save-plan", "missing/plan.json")
    kdoctor(*SAVE)
    assert "differs from the saved plan in --finalizer" in error(*APPLY, "--finalizer", "other")
    assert "pass only one" in error(*APPLY, "--save-plan", "other.json")
    edit(clusterUid="another")
    assert "another cluster" in error(*APPLY)
    assert api.get(widget)
