"""What holds for every operation."""

from typing import get_args

import pytest
from msgspec import json

from kdoctor.model.operations import Operation
from kdoctor.model.refs import ObjectRef
from kdoctor.operations import (
    AnyOperation,
    DeleteObject,
    Exempt,
    MigrateStorage,
    RemoveFinalizer,
    RemoveWebhook,
    Requeue,
    Rewrite,
    ToggleAnnotation,
)

WIDGET = ObjectRef("acme.io", "Widget", "shop", "a", "1")
API = ObjectRef("apiregistration.k8s.io", "APIService", None, "v1.acme.io", "1")
# Journals store these names.
BY_TAG = {
    "delete-object": DeleteObject(WIDGET, "7", immediately=True),
    "exempt": Exempt(WIDGET, {"name": "a", "expression": "true"}, "a.acme.io"),
    "migrate-storage": MigrateStorage(WIDGET, "v2", "7"),
    "remove-finalizer": RemoveFinalizer(WIDGET, "acme.io/cleanup", only_while_live=True),
    "remove-webhook": RemoveWebhook(WIDGET, "a.acme.io", "ops/a"),
    "requeue": Requeue(WIDGET),
    "rewrite": Rewrite(WIDGET),
    "toggle-annotation": ToggleAnnotation(WIDGET, on=True),
}


def test_each_has_an_example():
    assert {type(each) for each in BY_TAG.values()} == set(get_args(AnyOperation))


@pytest.mark.parametrize(("tag", "operation"), BY_TAG.items(), ids=BY_TAG)
def test_it_keeps_its_type_in_json(tag, operation):
    stored = json.encode(operation)
    assert json.decode(stored)["type"] == tag
    assert json.decode(stored, type=AnyOperation) == operation
    assert operation.summary


@pytest.mark.parametrize(
    ("operation", "by_itself", "if_nothing_is_lost"),
    [
        (DeleteObject(API), True, True),
        (DeleteObject(WIDGET), False, True),
        (RemoveFinalizer(WIDGET, "a"), False, True),
        (RemoveFinalizer(WIDGET, "a", only_while_live=True), True, True),
        (RemoveWebhook(WIDGET, "a"), True, True),
        (Requeue(WIDGET), True, True),
        (MigrateStorage(WIDGET, "v2", "7"), False, False),
        (Operation(WIDGET), False, False),
    ],
)
def test_reversibility_is_derived(operation, by_itself, if_nothing_is_lost):
    assert operation.is_reversible(nothing_is_lost=False) == by_itself
    assert operation.is_reversible(nothing_is_lost=True) == if_nothing_is_lost


def test_webhooks_that_went_one_by_one_come_back_together_and_in_order():
    def configuration(*names):
        return {"metadata": {"name": "acme"}, "webhooks": [{"name": name} for name in names]}

    first = RemoveWebhook(WIDGET, "b").inverse(configuration("a", "b"))
    second = RemoveWebhook(WIDGET, "a").inverse(configuration("a"))
    assert first.joined(first).joined(second).write_if_absent().body == configuration("a", "b")
