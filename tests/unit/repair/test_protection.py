import pytest

from kdoctor.model.operations import Write
from kdoctor.model.refs import ObjectRef, namespace_ref
from kdoctor.repair.protection import protected_finalizer_removed

OWN, OTHER = "kubernetes.io/pvc-protection", "acme.io/cleanup"
CLAIM = ObjectRef("", "PersistentVolumeClaim", "shop", "data")


def remove(path):
    return {"op": "remove", "path": path}


@pytest.mark.parametrize(
    ("verb", "body", "removed"),
    [
        ("json-patch", [remove("/metadata/finalizers/0")], None),
        ("json-patch", [remove("/metadata/finalizers/1")], OWN),
        ("json-patch", [remove("/metadata/finalizers/0")] * 2, OWN),
        ("json-patch", [remove("/metadata/finalizers")], OWN),
        ("json-patch", [{"op": "replace", "path": "/metadata", "value": {}}], OWN),
        ("json-patch", [{"op": "move", "from": "/metadata/finalizers/1", "path": "/a"}], OWN),
        ("json-patch", [remove("/metadata/labels")], None),
        ("merge-patch", {"metadata": {"labels": None}}, None),
        ("merge-patch", {"metadata": {"finalizers": [OWN]}}, None),
        ("merge-patch", {"metadata": {"finalizers": None}}, OWN),
        ("merge-patch", {"metadata": None}, OWN),
        ("update", {"metadata": {"finalizers": [OTHER]}}, OWN),
        ("update", {"metadata": {}}, OWN),
        ("delete", {"gracePeriodSeconds": 0}, None),
    ],
)
def test_the_write_is_judged(verb, body, removed):
    current = {"metadata": {"finalizers": [OTHER, OWN]}}
    assert protected_finalizer_removed(Write(verb, CLAIM, body), current) == removed


def test_a_namespace_keeps_its_own():
    write = Write("update", namespace_ref("shop"), {"metadata": {}, "spec": {}}, "finalize")
    current = {"metadata": {}, "spec": {"finalizers": ["kubernetes"]}}
    assert protected_finalizer_removed(write, current) == "kubernetes"


def test_a_second_delete_may_not_overrule_orphaning():
    write = Write("delete", CLAIM, {"propagationPolicy": "Background"})
    assert protected_finalizer_removed(write, {"metadata": {"finalizers": ["orphan"]}}) == "orphan"
