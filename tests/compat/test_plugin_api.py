"""`kdoctor.__all__`, and plugins that were written against it."""

import inspect

import pytest

import kdoctor as public
from tests.compat.frozen import SAVED, lost, released
from tests.conftest import AT_ONCE
from tests.lab import objects

API = released("plugin-api")


def constructor(cls):
    parameters = inspect.signature(cls).parameters.values()
    return {
        "positional": [each.name for each in parameters if each.kind != each.KEYWORD_ONLY],
        "keywords": [each.name for each in parameters if each.kind != each.POSITIONAL_ONLY],
        "required": [each.name for each in parameters if each.default is each.empty],
        "defaults": {
            each.name: "()" if each.default == () else each.default
            for each in parameters
            if isinstance(each.default, str | bool | tuple | None)
        },
    }


def test_names():
    assert lost(API["names"], public.__all__) == []
    assert [name for name in API["names"] if not hasattr(public, name)] == []


@pytest.mark.parametrize(("name", "then"), API["constructors"].items(), ids=API["constructors"])
def test_constructors(name, then):
    now = constructor(getattr(public, name))
    assert now["positional"][: len(then["positional"])] == then["positional"]
    assert set(now["required"]) <= set(then["required"])
    assert lost(then | {"required": []}, now) == []


def test_a_plugin_that_uses_every_name(offline, plugin):
    found = offline.json(*SAVED, "tour", *AT_ONCE, **plugin("tour"))
    assert [(each["resource"], each["reason"]) for each in found.report["unread"]] == [
        ("tours.example.com", "closed")
    ]
    seen = found.finding(code="tour-seen")
    assert seen["id"] == "tour:Bolt.bolts.io:shop:stuck:first"
    assert [each["code"] for each in found.causes(seen)] == ["finalizer-controller-gone"]
    assert seen["details"] == {
        "context": "lab",
        "defaultNamespace": "default",
        "namespace": None,
        "overdue": True,
        "resource": ["bolts.bolts.io", "bolts.io", "bolts", "Bolt", True],
        "served": True,
        "finalizers": ["bolts.io/cleanup"],
        "home": ["shop"],
    }
    fixes = [each["fix"] for each in found.findings(code="tour-fix")]
    assert [(fix["safety"], fix["command"].split()[:2]) for fix in fixes] == [
        ("risky", ["kdoctor", "fix"])
    ] * 4


def test_the_example_reads_its_part_of_a_released_snapshot(offline, plugin):
    found = offline.json(*SAVED, "locks", **plugin("locks"))
    assert (found.code, found.report["complete"]) == (1, True)
    assert [each["id"] for each in found.alarms] == [
        "locks:ConfigMap:shop:abandoned:lock-abandoned"
    ]


def test_the_example_checks_and_fixes(api, kdoctor, plugin):
    def lock(name, holder):
        labels = {"labels": {"example.com/lock": "true"}}
        body = objects.config_map(f"default/{name}", metadata=labels, data={"holder": holder})
        return api.create(body)

    installed = plugin("locks")
    api.create(objects.pod("default/alive"))
    held, abandoned = lock("held", "alive"), lock("abandoned", "dead")

    assert kdoctor("explain", "lock-abandoned", **installed).code == 0
    found = kdoctor.json("check", **installed)
    assert (found.code, found.report["complete"]) == (1, True)
    assert found.finding(code="lock-abandoned")["object"]["name"] == "abandoned"
    assert kdoctor.json("check", "locks", "--exclude", "pods", **installed).alarms == []

    assert kdoctor("fix", "locks", "--yes", *AT_ONCE, **installed).code == 0
    assert (bool(api.get(held)), bool(api.get(abandoned))) == (True, False)
