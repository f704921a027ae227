import json
import re
from pathlib import Path

import pytest

from kdoctor.model.errors import KdoctorError
from kdoctor.operations import RemoveFinalizer, RemoveWebhook
from kdoctor.repair.plan import Plan
from kdoctor.repair.planning import make_plan
from kdoctor.repair.request import Request
from tests.conftest import ROOT
from tests.lab import objects
from tests.lab.fake_cluster import FakeCluster, deleted, examined, operator
from tests.lab.scenes import CLEANUP

SAMPLE = ROOT / "tests/samples/plan-format-1.json"


def diagnosed():
    """The cluster that the sample was saved from."""
    hook = objects.webhook("guard.acme.io", objects.client_config("ops/guard"))
    widget = deleted(objects.widget("shop/a", finalizers=[CLEANUP]))
    manifests = objects.webhook_configuration("acme", hook), widget
    for manifest, step in zip(manifests, Plan.load(SAMPLE).steps, strict=True):
        manifest["metadata"]["uid"] = step.object.uid
    return examined(FakeCluster(*manifests), finalizers=Plan.load(SAMPLE).settings.finalizers)


def test_a_plan_of_format_1_opens_whole():
    def filled(path):
        """Without the empty keys, which a newer plan has more of."""
        return json.loads(path.read_text(), object_hook=lambda o: {k: o[k] for k in o if o[k]})

    Plan.load(SAMPLE).save(Path("again.json"))
    assert filled(Path("again.json")) == filled(SAMPLE)


def test_a_plan_of_format_1_still_permits_its_steps():
    steps = make_plan(diagnosed(), Request())
    assert [type(step.fix.operation) for step in steps] == [RemoveWebhook, RemoveFinalizer]
    assert [Plan.load(SAMPLE).vet(step).status for step in steps] == ["planned", "planned"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_plan_as_windows_saves_it(encoding):
    Path("plan.json").write_text(SAMPLE.read_text(), encoding, newline="\r\n")
    assert Plan.load(Path("plan.json")) == Plan.load(SAMPLE)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"kdoctorPlan": 1', '"kdoctorPlan": 2', "format version 2"),
        ('"kdoctorPlan"', '"schemaVersion"', "not a plan"),
        ('"steps": [', '"steps": [4,', "damaged"),
        ('"steps"', "", "damaged"),
    ],
)
def test_a_plan_that_cannot_be_read_is_refused(old, new, cause):
    Path("plan.json").write_text(SAMPLE.read_text().replace(old, new))
    with pytest.raises(KdoctorError, match=cause):
        Plan.load(Path("plan.json"))


def test_the_one_command_names_its_objects_while_a_like_deletion_is_young():
    running = operator("acme-operator", objects.rule(["acme.io"]))
    widgets = [
        deleted(objects.widget(f"shop/{name}", finalizers=[CLEANUP]), seconds=age)
        for name, age in (("a", 900), ("b", 900), ("young", 1))
    ]
    exam = examined(FakeCluster(*widgets, *running))
    (command,) = {step.command_for_all for step in make_plan(exam, Request(names=("finalizers",)))}
    assert re.findall(r"--only \S+/(\w+)", command) == ["a", "b"]
