"""What goes with a step's object is shown, backed up, held to the plan, and restored."""

import json
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

from tests.conftest import AT_ONCE, Cli, exit_code
from tests.lab import fault_proxy, objects, scenes
from tests.lab.leftovers import OF_A_GONE_RELEASE, backups, leftover
from tests.lab.scenes import CLEANUP
from tests.lab.waiting import until

STRIP = ("fix", "finalizers", "--yes", "--harmless", CLEANUP, *AT_ONCE)
GONE = objects.client_config("kube-system/stats")


def delete_leftovers(cli, *arguments):
    only = (word for each in arguments for word in ("--only", each))
    return cli.json("fix", "leftovers", "--yes", "--force", *only, *AT_ONCE)


def reached(step):
    return [f"{each['kind']} {each['name']}" for each in step["reach"]]


def owners_of(api, obj):
    return [each["uid"] for each in api.get(obj)["metadata"].get("ownerReferences", [])]


def uid(api, obj):
    return api.get(obj)["metadata"]["uid"]


@pytest.fixture
def more_controllers(cluster):
    """Those that delete without an owner reference. They would upset the other tests' backends."""
    command = [
        cluster.bin / "kube-controller-manager",
        f"--kubeconfig={cluster.kubeconfig}",
        *("--secure-port=0", "--leader-elect=false", *(["--port=0"] if cluster.minor < 22 else [])),
        "--controllers=endpoint,endpointslice,serviceaccount-token",
        f"--service-account-private-key-file={cluster.folder / 'service-accounts.key'}",
    ]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        yield
        process.kill()


@pytest.mark.core
def test_a_routine_strip_shows_and_backs_up_the_secret_that_goes_with_it(api, kdoctor):
    owner = api.create(objects.config_map("default/owner", finalizers=[CLEANUP]))
    secret = api.create(objects.secret("default/key", owners=[owner]))
    api.delete(owner)

    fixed = kdoctor(*STRIP)
    assert (fixed.code, "delete 1 dependent: Secret default/key" in fixed.text) == (0, True)
    api.wait_gone(owner, secret)
    assert backups()[secret["metadata"]["uid"]]["data"] == secret["data"]
    assert secret["data"]["password"] not in fixed.text
    lost = kdoctor.json("undo", "--yes").steps("irreversible")
    assert {step["object"]["name"] for step in lost} == {"owner", "key"}


def test_a_plan_does_not_cover_what_its_object_has_gained(api, kdoctor):
    same, grown, shrunk = (scenes.stuck_widget(api, f"shop/{n}") for n in ("a", "b", "c"))
    api.create(objects.secret("shop/of-a", owners=[same]))
    lost = api.create(objects.secret("shop/of-c", owners=[shrunk]))
    kdoctor(*STRIP, "--save-plan", "plan.json")
    secret = api.create(objects.secret("shop/of-b", owners=[grown]))
    api.delete(lost)

    (step,) = kdoctor.json("fix", "--plan", "plan.json").steps("withheld")
    assert "Secret shop/of-b" in step["reason"]
    assert [bool(api.get(each)) for each in (same, grown, shrunk)] == [False, True, False]
    assert api.get(secret) == secret


def test_a_plan_without_the_key_reach_covers_what_its_notes_name(api, kdoctor):
    named, unnamed = (scenes.stuck_widget(api, f"shop/{n}") for n in "ab")
    api.create(objects.secret("shop/key.v10", owners=[named]))
    kdoctor(*STRIP, "--save-plan", "plan.json")
    plan = json.loads(Path("plan.json").read_text())
    for step in plan["steps"]:
        del step["reach"]
        step["notes"] = ["The garbage collector will then delete 1 dependent: Secret shop/key.v10."]
    Path("plan.json").write_text(json.dumps(plan))
    api.create(objects.secret("shop/key.v1", owners=[unnamed]))

    kdoctor("fix", "--plan", "plan.json")
    assert (api.get(named), bool(api.get(unnamed))) == (None, True)


def test_what_comes_after_the_plan_was_shown_is_not_taken_unasked(api, proxy, proxied):
    owner = leftover(api, objects.config_map("default/owner"))
    claim = objects.claim("default/data", owners=[owner])
    proxy.inject(fault_proxy.first(lambda: api.create(claim)), fault_proxy.is_dry_run, times=1)

    (step,) = delete_leftovers(proxied, "cm/owner").steps("withheld")
    assert "PersistentVolumeClaim default/data" in step["reason"]
    assert (proxy.writes, bool(api.get(owner))) == ([], True)


def test_what_comes_while_the_prompt_waits_is_asked_about_again(api, kdoctor):
    widget = scenes.stuck_widget(api)
    terminal = kdoctor.at_terminal("fix", "--harmless", CLEANUP, *AT_ONCE)
    terminal.expect_exact("[y/N]")
    secret = api.create(objects.secret("shop/key", owners=[widget]))
    terminal.sendline("y")
    terminal.expect_exact("Secret shop/key")
    terminal.expect_exact("[y/N]")
    terminal.sendline("n")
    assert (exit_code(terminal), api.get(secret), api.finalizers(widget)) == (1, secret, [CLEANUP])


def test_a_crd_is_not_deleted_on_the_word_of_the_watch_cache(api, proxy, proxied):
    def lagging(request):
        reply = request.forward()
        return replace(reply, body=json.dumps(json.loads(reply.body) | {"items": []}).encode())

    widget = scenes.live_widget(api, finalizers=())
    proxy.inject(lagging, lambda r: r.path.endswith("/widgets") and "resourceVersion" in r.query)
    assert proxied.json("check", "leftovers").finding()["fix"]["safety"] == "risky"
    assert delete_leftovers(proxied, "crd/widgets.acme.io").steps("manual")
    assert api.get(widget) == widget


def test_a_dependent_that_cannot_be_backed_up_stops_the_step(api, proxy, proxied):
    widget = scenes.stuck_widget(api)
    api.create(objects.secret("shop/key", owners=[widget]))
    proxy.inject(fault_proxy.status(403), lambda r: "name=key" in r.query.get("fieldSelector", ""))
    (step,) = proxied.json(*STRIP).steps("failed")
    assert (step["reason"].startswith("Secret shop/key"), proxy.writes) == (True, [])


def test_a_strip_is_risky_where_secrets_may_not_be_read_unless_they_are_excluded(api, with_role):
    widget = scenes.stuck_widget(api)
    fixer = with_role("--fix", "--exclude", "secrets")
    assert "could not be read: secrets" in fixer.json(*STRIP).steps("withheld")[0]["notes"][-1]
    assert fixer(*STRIP, "--exclude", "secrets").code == 0
    assert not api.get(widget)


def test_what_a_controller_deletes_with_an_object(more_controllers, api, kdoctor):
    ports = [{"name": "db", "port": 5432}]
    plain = objects.manifest("v1", "Service", "default/db", spec={"ports": ports})
    subsets = [{"addresses": [{"ip": "192.0.2.1"}], "ports": ports}]
    service, selecting = leftover(api, plain), leftover(api, objects.service("default/web"))
    by_hand = api.create(objects.manifest("v1", "Endpoints", "default/db", subsets=subsets))
    account = leftover(api, objects.manifest("v1", "ServiceAccount", "default/ci"))
    of_account = {"annotations": {"kubernetes.io/service-account.name": "ci"}}
    token = objects.manifest("v1", "Secret", "default/ci-token", metadata=of_account)
    api.create(token | {"type": "kubernetes.io/service-account-token"})
    token = until(lambda: "data" in (now := api.get(token)) and now, "the token")
    until(lambda: api.get(objects.manifest("v1", "Endpoints", "default/web")), "its Endpoints")

    fixed = delete_leftovers(kdoctor, "svc/db", "svc/web", "sa/ci")
    steps = {step["object"]["name"]: step for step in fixed.steps("applied")}
    assert (reached(steps["db"]), steps["db"]["reversible"]) == (["Endpoints db"], True)
    assert "Secret ci-token" in reached(steps["ci"]) and not steps["ci"]["reversible"]
    api.wait_gone(service, by_hand, account, token)
    assert backups()[token["metadata"]["uid"]]["data"] == token["data"]

    assert kdoctor("undo", "--yes").code == 0
    assert api.get(by_hand)["subsets"] == by_hand["subsets"] and api.get(selecting)


def test_every_leftover_is_listed_before_the_question(api, kdoctor):
    left = [leftover(api, objects.config_map(f"default/map-{n:02}")) for n in range(15)]
    terminal = kdoctor.at_terminal("fix", "leftovers", *AT_ONCE)
    terminal.expect_exact("to apply to all 15")
    shown = terminal.before
    terminal.sendline("")
    exit_code(terminal)
    assert [each for each in left if each["metadata"]["name"] not in shown] == []


@pytest.mark.core
def test_undo_brings_back_a_custom_object_and_then_its_crd(api, kdoctor):
    crd = objects.crd(metadata=OF_A_GONE_RELEASE)
    crd["spec"]["versions"][0]["subresources"] = {"status": {}}
    status = objects.ANYTHING | {"default": {"ready": False}}
    crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"] = objects.ANYTHING | {
        "properties": {"status": status}
    }
    scenes.await_condition(api, api.create(crd), "Established", "True")
    widget = leftover(api, objects.widget("default/a", spec={"size": 3}))
    widget = api.set_status(widget, id="vol-0a1b")
    assert delete_leftovers(kdoctor, "crd/widgets.acme.io", "widget/a").steps("applied")
    assert not api.get(crd)

    assert len(kdoctor.json("undo", "--dry-run").steps("planned")) == 2
    assert kdoctor("undo", "--yes").code == 0
    assert (api.get(widget)["spec"], api.get(widget)["status"]) == ({"size": 3}, widget["status"])


def test_undo_fails_for_an_object_whose_crd_has_gone_since(api, kdoctor):
    crd = scenes.install_crd(api)
    leftover(api, objects.widget("default/a"))
    delete_leftovers(kdoctor, "widget/a")
    api.delete(crd)
    api.wait_gone(crd)
    undone = kdoctor.json("undo", "--yes")
    assert (undone.code, "install its CRD" in undone.steps("failed")[0]["reason"]) == (1, True)


def test_a_dependent_of_two_leftovers_goes_with_both_and_returns_to_both(
    api, kdoctor, proxy, proxied
):
    owners = [leftover(api, objects.config_map(f"default/{name}")) for name in "ab"]
    shared = api.create(objects.secret("default/shared", owners=owners))
    fixed = delete_leftovers(kdoctor, "cm/a", "cm/b")
    assert [reached(step) for step in fixed.steps("applied")] == [["Secret shared"]] * 2
    api.wait_gone(shared)

    proxy.inject(fault_proxy.status(403), lambda request: request.method == "PATCH")
    assert proxied("undo", "--yes").code == 1
    assert kdoctor("undo", "--yes").code == 0
    journals = "".join(each.read_text() for each in Path("state").glob("runs/*/journal.jsonl"))
    assert shared["data"]["password"] not in journals
    assert owners_of(api, shared) == [uid(api, each) for each in owners]


def test_a_registration_takes_its_dependents_and_brings_them_back(api, kdoctor):
    registration = scenes.register_api(api, "stats.acme.io", GONE, "ServiceNotFound")
    secret = api.create(objects.secret("default/serving", owners=[registration]))
    (step,) = kdoctor.json("fix", "apiservices", "--yes", *AT_ONCE).steps("applied")
    assert (reached(step), step["reversible"]) == (["Secret serving"], True)
    api.wait_gone(secret)
    assert kdoctor("undo", "--yes").code == 0
    assert owners_of(api, secret) == [uid(api, registration)]


@pytest.mark.parametrize("scope", [(), ("-n", "shop")], ids=["cluster", "namespace"])
def test_the_last_object_of_a_namespace_takes_what_the_namespace_owns(api, kdoctor, scope):
    widget = scenes.live_widget(api)
    home = api.get(objects.namespace("shop"))
    claim = api.create(objects.claim("default/data", owners=[home]))
    api.delete(home)
    api.wait_terminating(widget)

    (step,) = kdoctor.json(*STRIP, *scope).steps("withheld")
    assert reached(step) == ["Namespace shop", "PersistentVolumeClaim data"]
    kdoctor(*step["command"].split()[1:])
    api.wait_gone(home, claim)
    assert {home["metadata"]["uid"], claim["metadata"]["uid"]} <= backups().keys()


def test_a_claim_takes_a_volume_that_is_not_retained(api, kdoctor):
    claim = api.create(objects.claim("default/data", finalizers=[CLEANUP]))
    bound = {"namespace": "default", "name": "data"}
    volume = api.create(objects.volume(claimRef=bound, persistentVolumeReclaimPolicy="Delete"))
    api.delete(claim)
    until(lambda: api.finalizers(claim) == [CLEANUP], "its protection to go")
    assert reached(kdoctor.json(*STRIP).steps("withheld")[0]) == ["PersistentVolume disk"]

    api.patch(volume, {"spec": {"persistentVolumeReclaimPolicy": "Retain"}})
    assert (kdoctor(*STRIP).code, api.get(claim)) == (0, None)


def test_a_team_sees_the_reach_in_its_namespace(cluster, api, kdoctor):
    scenes.ensure_namespace(api, "shop")
    role = api.create(objects.cluster_role("parent"))
    widget = scenes.stuck_widget(api, owners=[role])
    secret = api.create(objects.secret("shop/key", owners=[widget]))
    cluster.run("kubectl", "create", "-f", "-", stdin=kdoctor("rbac", "--fix").out)
    api.create(objects.binding("kdoctor", "limited", "shop/kdoctor"))
    until(lambda: scenes.may(api, "list", "pods", namespace="shop"), "the role")
    kubeconfig = cluster.write_kubeconfig("limited", cluster.tokens["limited"])
    team = Cli(kdoctor.environment | {"KUBECONFIG": str(kubeconfig)})

    (step,) = team.json(*STRIP, "-n", "shop", "--force", "--finalizer", CLEANUP).steps("applied")
    assert (reached(step), secret["metadata"]["uid"] in backups()) == (["Secret key"], True)


def test_undo_brings_back_a_dependent_that_is_collected_while_it_asks(cluster, api, kdoctor):
    owner = leftover(api, objects.config_map("default/owner"))
    secret = api.create(objects.secret("default/key", owners=[owner]))
    cluster.stop_controllers()
    try:
        delete_leftovers(kdoctor, "cm/owner")
        terminal = kdoctor.at_terminal("undo")
        terminal.expect_exact("[y/N]")
    finally:
        cluster.start_controllers()
    api.wait_gone(secret)
    terminal.sendline("y")
    assert (exit_code(terminal), owners_of(api, secret)) == (0, [uid(api, owner)])


def test_undo_leaves_the_dependents_of_an_owner_that_was_replaced(api, kdoctor):
    owner = leftover(api, objects.config_map("default/owner"))
    secret = api.create(objects.secret("default/key", owners=[owner]))
    delete_leftovers(kdoctor, "cm/owner")
    api.wait_gone(secret)
    api.create(objects.config_map("default/owner"))
    assert len(kdoctor.json("undo", "--yes").steps("unneeded")) == 2
    assert not api.get(secret)


def test_a_step_is_not_reversible_if_it_lets_a_namespace_take_a_live_object(api, kdoctor):
    registration = scenes.register_api(api, "stats.acme.io", GONE, "ServiceNotFound")
    home = scenes.delete_into_failed_discovery(api, "staging")
    secret = api.create(objects.secret("default/key", owners=[home]))
    step = kdoctor.json("fix", "--yes", *AT_ONCE).steps("applied")[0]
    assert (reached(step), step["reversible"]) == (["Namespace staging", "Secret key"], False)
    api.wait_gone(secret)

    (lost,) = kdoctor.json("undo", "--yes").steps("irreversible")
    assert json.loads(Path(lost["backup"]).read_text())["data"] == secret["data"]
    assert api.get(registration)


def test_a_strip_does_not_erase_a_field_of_an_older_version_unasked(api, kdoctor):
    crd = scenes.install_crd(api, schema=objects.schema(legacy={"type": "string"}))
    widget = scenes.live_widget(api, spec={"legacy": "only-in-v1"})
    (old,) = crd["spec"]["versions"]
    new = old | {"name": "v2", "schema": {"openAPIV3Schema": objects.schema()}}
    api.patch(crd, {"spec": {"versions": [old | {"storage": False}, new]}})
    api.collection(widget | {"apiVersion": "acme.io/v2"})

    (step,) = kdoctor.json(*STRIP, "--include-live").steps("withheld")
    assert (step["reversible"], api.get(widget)) == (False, widget)
    kdoctor(*step["command"].split()[1:])
    assert "spec" not in api.get(widget) or not api.get(widget)["spec"]
    assert any("only-in-v1" in each.read_text() for each in Path("state").glob("runs/*/0*.json"))
