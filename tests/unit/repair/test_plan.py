import re

import pytest

from kdoctor.model.errors import KdoctorError
from kdoctor.operations import RemoveFinalizer, RemoveWebhook
from kdoctor.repair.plan import Plan
from kdoctor.repair.planning import make_plan
from kdoctor.repair.request import Request
from tests.lab import objects
from tests.lab.fake_cluster import FakeCluster, deleted, examined, operator
from tests.lab.scenes import CLEANUP


@pytest.fixture
def plan():
    hook = objects.webhook("guard.acme.io", objects.client_config("ops/guard"))
    widget = deleted(objects.widget("shop/a", finalizers=[CLEANUP]))
    cluster = FakeCluster(widget, objects.webhook_configuration("acme", hook))
    return make_plan(examined(cluster), Request())


def test_a_plan_is_the_same_after_json(plan):
    assert [type(step.fix.operation) for step in plan.steps] == [RemoveWebhook, RemoveFinalizer]
    assert Plan.from_json(plan.to_json()) == plan


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (b'"formatVersion":1', b'"formatVersion":2', "format version 2"),
        (b'"remove-webhook"', b'"drain"', "drain"),
        (b'"steps":[', b'"steps":[4,', "damaged"),
        (b'"steps"', b"", "damaged"),
    ],
)
def test_a_plan_that_cannot_be_read_is_refused(plan, old, new, cause):
    with pytest.raises(KdoctorError, match=cause):
        Plan.from_json(plan.to_json().replace(old, new))


def test_the_one_command_names_its_objects_while_a_like_deletion_is_young():
    running = operator("acme-operator", objects.rule(["acme.io"]))
    widgets = [
        deleted(objects.widget(f"shop/{name}", finalizers=[CLEANUP]), seconds=age)
        for name, age in (("a", 900), ("b", 900), ("young", 1))
    ]
    exam = examined(FakeCluster(*widgets, *running))
    (command,) = {step.command_for_all for step in make_plan(exam, Request(names=("finalizers",)))}
    assert re.findall(r"--only \S+/(\w+)", command) == ["a", "b"]
