"""A run, a saved plan and a baseline, each written by version 0.2.0."""

import json
import shutil
from pathlib import Path

import pytest
import yaml

from tests.compat.frozen import SAMPLES, VERSIONS, key_types, lost
from tests.conftest import AT_ONCE
from tests.lab import objects, scenes
from tests.lab.waiting import until

RUN = SAMPLES / "run-format-2"
PLAN = SAMPLES / "plan-format-1.json"
BASELINE = SAMPLES / "baseline.json"


def uid_of(api, obj):
    return api.get(obj)["metadata"]["uid"]


def backup(name):
    (file,) = RUN.glob(f"*_{name}.json")
    return json.loads(file.read_text())


def intents():
    records = map(json.loads, (RUN / "journal.jsonl").read_text().splitlines())
    return [each for each in records if each["type"] == "intent"]


@pytest.fixture
def run(tmp_path):
    return shutil.copytree(RUN, tmp_path / "state/runs/sample")


def test_a_run_of_format_2_lists_all_its_changes(offline, run):
    (listed,) = offline.json("undo", "--list").report
    changed = [obj for each in listed["changed"] for obj in each["objects"]]
    lasting = [each["object"] for each in intents() if each["operation"]["type"] != "rewrite"]
    assert lost(lasting, changed) == []
    assert listed["changes"] == len(intents())


def test_a_run_of_format_2_is_undone_with_the_role_of_its_release(api, kdoctor, run):
    (exempt,) = (each["operation"] for each in intents() if each["operation"]["type"] == "exempt")
    before = backup("ValidatingAdmissionPolicyBinding_sizes")
    exempted = {"matchResources": {"excludeResourceRules": [exempt["exemption"]]}}
    binding = api.create(
        before | {"metadata": {"name": "sizes"}, "spec": before["spec"] | exempted}
    )
    live = scenes.live_widget(api, "shop/live", finalizers=())
    # These stand for the objects that the run left in its own cluster.
    uids = {
        json.loads((RUN / "run.json").read_text())["clusterUid"]: objects.namespace("kube-system"),
        before["metadata"]["uid"]: binding,
        backup("Widget_shop_live")["metadata"]["uid"]: live,
    }
    for then, now in [(then, uid_of(api, obj)) for then, obj in uids.items()]:
        for file in run.iterdir():
            file.write_text(file.read_text().replace(then, now))
    api.create(yaml.safe_load((VERSIONS["0.2.0"] / "roles/fix.yaml").read_text()))
    api.create(objects.binding("kdoctor", "limited"))
    until(lambda: scenes.may(api, "list", "pods"), "the role")

    undone = kdoctor.json("undo", "--yes", "--as", "limited")
    assert undone.code == 0, undone.out
    assert {step["object"]["name"]: step["status"] for step in undone.report["steps"]} == {
        **dict.fromkeys(["v1.stats.acme.io", "sizes", "acme", "old-viewer", "live"], "applied"),
        **dict.fromkeys(["gears.gears.io", "stuck"], "irreversible"),
    }
    registration, role = backup("APIService_v1.stats.acme.io"), backup("ClusterRole_old-viewer")
    assert api.get(registration)["spec"] == registration["spec"]
    assert api.get(role)["rules"] == role["rules"]
    assert not api.get(binding)["spec"]["matchResources"].get("excludeResourceRules")
    restored = api.get(objects.webhook_configuration("acme"))["webhooks"]
    assert [each["name"] for each in restored] == ["a.acme.io", "b.acme.io"]
    assert api.finalizers(live) == [scenes.CLEANUP]


def test_a_plan_of_format_1_is_applied_with_its_own_configuration(api, kdoctor):
    widget = scenes.stuck_widget(api)
    hook = objects.webhook("guard.acme.io", objects.client_config("ops/guard"))
    configuration = scenes.install_webhooks(api, "acme", hook, refusing=widget)
    text, then = PLAN.read_text(), json.loads(PLAN.read_text())
    uids = [then["clusterUid"], *(step["object"]["uid"] for step in then["steps"])]
    for uid, obj in zip(
        uids, (objects.namespace("kube-system"), configuration, widget), strict=True
    ):
        text = text.replace(uid, uid_of(api, obj))
    Path("plan.json").write_text(text)

    Path("own.yaml").write_text("finalizers: [{name: acme.io/*, risk: bookkeeping}]")
    kdoctor("fix", *then["request"]["names"], *AT_ONCE, "--config=own.yaml", "--save-plan=new.json")
    assert lost(key_types(then), key_types(json.loads(Path("new.json").read_text()))) == []

    applied = kdoctor.json("fix", "--plan", "plan.json")
    assert (applied.code, len(applied.steps("applied"))) == (0, 2), applied.out
    assert (api.get(configuration), api.get(widget)) == (None, None)


def test_a_baseline_silences_what_it_recorded(offline):
    """It was made from this snapshot."""
    check = ("check", "--snapshot", VERSIONS["0.2.0"] / "snapshot.json", *AT_ONCE)
    recorded = [each["id"] for each in json.loads(BASELINE.read_text())["findings"]]
    assert offline(*check).code == 1

    found = offline.json(*check, "--baseline", BASELINE)
    assert (
        lost(recorded, [each["id"] for each in found.report["ignored"] if each["baseline"]]) == []
    )
    assert found.code == 0
    more = offline.json(*check, "--baseline", BASELINE, "--require-crd", "nuts.nuts.io")
    assert (more.code, more.finding(severity="error")["code"]) == (1, "required-crd-missing")
