"""A finalizer that the catalogue does not know, and the commands that `fix` prints for it."""

import shlex

import pytest

from tests.conftest import AT_ONCE, HARMLESS, exit_code
from tests.lab import objects, scenes
from tests.lab.scenes import CLEANUP

TOPIC = "strimzi.io/topic-operator"


def run(kdoctor, command):
    return kdoctor(*shlex.split(command)[1:])


def in_three_namespaces(api):
    return [scenes.stuck_widget(api, f"{home}/a") for home in ("x", "y", "z")]


def test_one_confirmation_covers_many_objects(api, kdoctor):
    widgets = in_three_namespaces(api)
    terminal = kdoctor.at_terminal("fix", *AT_ONCE)
    terminal.expect_exact(f"Type the finalizer ({CLEANUP}) to apply to all 3")
    terminal.sendline(CLEANUP)
    assert exit_code(terminal) == 0
    assert not any(map(api.get, widgets))


@pytest.mark.core
def test_yes_leaves_it_and_prints_the_one_command_that_a_script_needs(api, kdoctor):
    widgets = in_three_namespaces(api)
    other = scenes.stuck_widget(api, "x/other", ["acme.io/audit"])
    left = kdoctor("fix", "--yes", *AT_ONCE)
    assert (left.code, all(map(api.get, widgets))) == (1, True)
    assert "Use `fix --harmless` only if" in left.text
    (command,) = [line for line in left.out.splitlines() if f"--harmless {CLEANUP}" in line]
    assert ("--force" in command, "--only" in command) == (False, False)
    assert run(kdoctor, command).code == 0
    assert (any(map(api.get, widgets)), bool(api.get(other))) == (False, True)


def test_force_is_printed_only_for_those_that_the_flag_would_not_free(api, kdoctor):
    plain, parent, owner = (scenes.stuck_widget(api, f"shop/{name}") for name in "abc")
    scenes.live_widget(api, "shop/child", owners=[parent])
    api.create(objects.claim("shop/data", owners=[owner]))
    steps = kdoctor.json("fix", "--yes", *AT_ONCE).steps("withheld")
    a, b, c = sorted(steps, key=lambda step: step["object"]["name"])
    assert a["commandForAll"] == b["commandForAll"]
    assert "--harmless" not in " ".join([c["command"], c["commandForAll"], *c["notes"]])

    run(kdoctor, a["commandForAll"])
    assert [bool(api.get(each)) for each in (plain, parent, owner)] == [False, False, True]
    assert run(kdoctor, c["command"]).code == 0
    assert not api.get(owner)


def test_a_printed_command_repeats_the_flag_and_adds_what_is_missing(api, kdoctor):
    live = scenes.live_widget(api)
    (step,) = kdoctor.json("fix", "finalizers", "--yes", *HARMLESS, *AT_ONCE).steps("withheld")
    assert (step["safety"], "--force" in step["command"]) == ("routine", False)
    assert run(kdoctor, step["command"]).code == 0
    assert api.finalizers(live) == []


def test_the_flag_says_where_it_does_not_count(api, kdoctor):
    scenes.install_operator(api, "vault-operator", ["vault.dev", ""])
    names = [TOPIC, "vault.dev/backup", "kubernetes.io/not-invented-yet"]
    held = api.create(objects.config_map("default/a", finalizers=names))
    api.delete(held)
    fixed = kdoctor("fix", "finalizers", "--yes", "--harmless", ",".join(names), *AT_ONCE)
    assert api.finalizers(held) == names
    assert "--harmless does not overrule the catalogue" in fixed.text
    assert "only once the controller is gone" in fixed.text
    assert f"--harmless does not apply to {names[2]}" in fixed.err


@pytest.mark.parametrize("name", ["*", "acme.io/*", "acme.io/cleanu?", "[a-z]", ""])
def test_the_flag_takes_only_exact_names(offline, name):
    refused = offline("fix", "--yes", "--harmless", name)
    assert (refused.code, "exact name" in refused.err) == (2, True)


def test_an_operator_whose_crd_has_no_schema_does_not_leak(api, kdoctor):
    group = "numaflow.numaproj.io"
    scenes.install_crd(api, "Pipeline", group)
    held = ["numaflow.numaproj.io/pipeline-controller"]
    pipeline = api.create(objects.widget("default/a", "Pipeline", f"{group}/v1", finalizers=held))
    api.delete(pipeline)
    (step,) = kdoctor.json("fix", "--yes", *AT_ONCE).steps("withheld")
    assert (step["safety"], api.finalizers(pipeline)) == ("risky", held)
