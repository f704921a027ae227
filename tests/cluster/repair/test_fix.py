"""The prompt, the selectors and what `fix` promises about its writes."""

import pytest

from tests.conftest import AT_ONCE, HARMLESS, exit_code
from tests.lab import objects, scenes
from tests.lab.scenes import CLEANUP
from tests.lab.waiting import until

CROSSPLANE = "finalizer.managedresource.crossplane.io"


@pytest.mark.core
@pytest.mark.parametrize(("answer", "code"), [("y", 0), ("", 1), ("no", 1)])
def test_prompt(api, kdoctor, answer, code):
    widget = scenes.stuck_widget(api)
    terminal = kdoctor.at_terminal("fix", *HARMLESS, *AT_ONCE, NO_COLOR="1")
    terminal.expect_exact("[y/N]")
    plan = " ".join(terminal.before.split())
    for fact in ("context lab", "CANNOT BE UNDONE", "Widget shop/a", "catalogue does not know"):
        assert fact in plan
    terminal.sendline(answer)
    assert exit_code(terminal) == code
    assert bool(api.get(widget)) == bool(code)


@pytest.mark.parametrize(("answer", "code"), [("bucket", 0), ("y", 1)])
def test_risky_step_needs_its_name_typed(api, kdoctor, answer, code):
    widget = scenes.stuck_widget(api, "shop/bucket", [CROSSPLANE])
    terminal = kdoctor.at_terminal("fix", *AT_ONCE)
    terminal.expect("Type its name")
    terminal.sendline(answer)
    assert exit_code(terminal) == code
    assert bool(api.get(widget)) == bool(code)


def test_ctrl_c_at_the_prompt_changes_nothing(api, kdoctor):
    widget = scenes.stuck_widget(api)
    terminal = kdoctor.at_terminal("fix", *HARMLESS)
    terminal.expect_exact("[y/N]")
    terminal.sendintr()
    assert exit_code(terminal) == 130
    assert "Nothing was changed" in terminal.before
    assert api.get(widget)


def test_no_terminal_and_no_yes(kdoctor):
    refused = kdoctor("fix", stdin="y\n")
    assert (refused.code, refused.out) == (2, "")
    assert "--yes" in refused.err


def test_check_why_and_dry_run_persist_nothing(api, kdoctor, tmp_path):
    scenes.stuck_widget(api)
    live = scenes.live_widget(api, "shop/live")
    before = api.inventory()

    planned = kdoctor.json("fix", "--dry-run", "--include-live", *HARMLESS)
    assert (planned.code, len(planned.steps("planned"))) == (1, 2)
    assert "dry run" in kdoctor("fix", "--dry-run", "--yes", *HARMLESS).text
    kdoctor("check")
    kdoctor("why", "widget/live", "-n", "shop")
    kdoctor("why", "ns/shop")
    kdoctor("why", "crd/widgets.acme.io")

    after = api.inventory()
    assert {p: m for p, m in after.items() if "/leases/" not in p} == {
        p: m for p, m in before.items() if "/leases/" not in p
    }
    assert api.finalizers(live) == [CLEANUP]
    assert not (tmp_path / "state").exists()


def test_selectors_narrow_the_plan_and_the_exit_code(api, kdoctor):
    a = scenes.stuck_widget(api, "shop/a", [CLEANUP, "acme.io/audit"])
    b = scenes.stuck_widget(api, "shop/b")
    c = scenes.stuck_widget(api, "depot/c")

    fix = ("fix", "--yes", "--harmless", "acme.io/audit", *HARMLESS, *AT_ONCE)
    assert kdoctor(*fix, "--only", "widget/a", "--finalizer", CLEANUP).code == 0
    assert (api.finalizers(a), api.finalizers(b)) == (["acme.io/audit"], [CLEANUP])

    assert kdoctor(*fix, "-n", "shop").code == 0
    assert [bool(api.get(each)) for each in (a, b, c)] == [False, False, True]


def test_only_must_name_one_existing_object(api, kdoctor):
    twins = [scenes.stuck_widget(api, f"{home}/a", [CROSSPLANE]) for home in ("shop", "depot")]
    for selector, cause in [
        ("widget/a", "several namespaces"),
        ("widget/b", "does not exist"),
        ("gadget/a", "no type"),
        ("a", "TYPE/NAME"),
    ]:
        refused = kdoctor("fix", "--yes", "--force", "--only", selector, *AT_ONCE)
        assert (refused.code, cause in refused.err) == (2, True)
    assert all(map(api.get, twins))


def test_suggested_commands_keep_to_the_same_cluster(cluster, api, kdoctor):
    scenes.stuck_widget(api, finalizers=[CROSSPLANE])
    fixed = kdoctor.json(
        "fix", "--yes", "--context", "lab", "--kubeconfig", cluster.kubeconfig, *AT_ONCE
    )
    assert fixed.steps("withheld")[0]["command"] == (
        f"kdoctor fix finalizers --yes --force --finalizer {CROSSPLANE} --only widget.acme.io/a "
        f"-n shop --kubeconfig {cluster.kubeconfig} --context lab --stuck-after 0s"
    )


def test_backup_is_whole_and_kubectl_reads_it(cluster, api, kdoctor):
    secret = api.create(objects.secret("default/db", finalizers=[CLEANUP]))
    api.delete(secret)
    fixed = kdoctor.json("fix", "--yes", "--force", "--only", "secret/db", *AT_ONCE)
    assert not api.get(secret)
    assert secret["data"]["password"] not in fixed.out + fixed.err

    cluster.run("kubectl", "create", "-f", fixed.steps("applied")[0]["backup"])
    assert api.get(secret)["data"] == secret["data"]


def test_plan_names_a_gitops_owner(api, kdoctor):
    scenes.live_widget(api, metadata={"labels": {"kustomize.toolkit.fluxcd.io/name": "apps"}})
    assert (
        "Flux Kustomization apps may put it back"
        in kdoctor("fix", "--dry-run", "--include-live", *HARMLESS).text
    )


def test_selector_may_pick_a_cause_of_the_named_check(api, kdoctor):
    widget = scenes.live_widget(api, finalizers=[CROSSPLANE])
    api.delete(objects.namespace("shop"))
    forced = kdoctor("fix", "namespaces", "--yes", "--force", "--finalizer", CROSSPLANE, *AT_ONCE)
    assert (forced.code, api.get(widget), api.get(objects.namespace("shop"))) == (0, None, None)


def test_yes_to_a_reversible_step_does_not_cover_an_irreversible_one(api, kdoctor):
    widget = scenes.live_widget(api)
    terminal = kdoctor.at_terminal("fix", "--include-live", *HARMLESS, *AT_ONCE)
    terminal.expect_exact("[y/N]")
    api.delete(widget)
    terminal.sendline("y")
    terminal.expect_exact("[y/N]")
    assert "CANNOT BE UNDONE" in terminal.before
    terminal.sendline("n")
    assert (exit_code(terminal), api.finalizers(widget)) == (1, [CLEANUP])


def test_mistyped_scope_does_not_look_like_health(api, kdoctor):
    scenes.stuck_widget(api)
    said = kdoctor("fix", "--yes", "--finalizer", "acme.io/cleanpu").text
    assert "No finding matches the selectors" in said
    assert "Left out by the selectors: 1 error" in said
    for command in (["check"], ["fix", "--yes"]):
        refused = kdoctor(*command, "-n", "shpo")
        assert (refused.code, "did you mean 'shop'" in refused.err) == (2, True)


def test_many_built_in_objects_get_whole_backups(cluster, api, kdoctor):
    maps = [
        objects.config_map(f"default/c{n}", finalizers=[CLEANUP], data={"n": str(n)})
        for n in range(30)
    ]
    api.delete(*map(api.create, maps))
    fixed = kdoctor.json("fix", "--yes", *HARMLESS, *AT_ONCE)
    assert not any(map(api.get, maps))
    cluster.run(
        "kubectl", "create", *(f"--filename={step['backup']}" for step in fixed.steps("applied"))
    )
    assert [api.get(each)["data"] for each in maps] == [each["data"] for each in maps]


def test_refused_step_is_the_last_line(api, kdoctor):
    widget = scenes.live_widget(api)
    api.create(objects.cluster_role("reader", objects.rule(["*"], verbs=["get", "list"])))
    api.create(objects.binding("reader", "ada"))
    until(lambda: kdoctor("check", "--as", "ada").code == 0, "the role")
    fixed = kdoctor("fix", "--yes", "--include-live", "--as", "ada", *HARMLESS, *AT_ONCE)
    assert (fixed.code, fixed.out.splitlines()[-1]) == (1, "Not done: 1 change refused.")
    assert api.finalizers(widget) == [CLEANUP]


@pytest.mark.parametrize("finalizer", ["kubernetes", "customresourcecleanup.apiextensions.k8s.io"])
def test_asking_for_what_fix_never_does_is_no_success(api, kdoctor, finalizer):
    scenes.install_operator(api)
    widget = scenes.stuck_widget(api)
    api.delete(objects.namespace("shop"), objects.crd())
    fixed = kdoctor("fix", "--yes", "--force", "--finalizer", finalizer)
    assert (fixed.code, "No problems found" in fixed.out) == (1, False)
    assert "kdoctor never removes it" in fixed.out.splitlines()[-1]
    assert api.get(widget) and api.get(objects.crd()) and api.get(objects.namespace("shop"))


def test_young_deletion_is_said_to_wait_and_to_be_left(api, kdoctor):
    scenes.install_operator(api)
    widget = scenes.stuck_widget(api)
    why = kdoctor("why", "widget/a", "-n", "shop")
    assert why.code == 0
    assert f"waits for the removal of the finalizer {CLEANUP}" in why.out.splitlines()[-1]
    fixed = kdoctor("fix", "--yes", "--force", "--finalizer", CLEANUP)
    assert fixed.out.endswith("Not stuck yet, and so left alone: Widget shop/a.\n")
    assert api.get(widget)
