"""Cutting a list loses and repeats nothing, wherever its chunks end."""

import json

import pytest

from kdoctor.kube.long_lists import short_lists

ITEM = {"kind": "PartialObjectMetadata", "apiVersion": "meta.k8s.io/v1"}
DECOY = {"note": ',{"kind":"PartialObjectMetadata",'}
ITEMS = [ITEM | {"metadata": {"name": str(number), "annotations": DECOY}} for number in range(9)]
HEAD = {
    "kind": "PartialObjectMetadataList",
    "apiVersion": "meta.k8s.io/v1",
    "metadata": {"resourceVersion": "7", "continue": "next"},
}


def cut(document, size):
    text = json.dumps(document, separators=(",", ":")).encode()
    chunks = (text[at : at + size] for at in range(0, len(text), size))
    return [json.loads(each) for each in short_lists(chunks)]


def test_each_part_is_a_list_with_the_same_head():
    for size in range(1, 2000):
        parts = cut(HEAD | {"items": ITEMS}, size)
        assert [item for part in parts for item in part.pop("items")] == ITEMS
        assert parts == [HEAD] * len(parts)
    assert len(cut(HEAD | {"items": ITEMS}, 400)) > 2


@pytest.mark.parametrize("kind", ["SecretList", "ConfigMapList", "DeploymentList", "ServiceList"])
def test_whole_lists_from_the_cache_are_cut_too(kind):
    decoy = {"release": ',{"metadata":{"name":'}
    items = [{"metadata": {"name": str(number)}, "data": decoy} for number in range(20)]
    parts = cut(HEAD | {"kind": kind, "items": items}, 200)
    assert len(parts) > 2
    assert [item for part in parts for item in part["items"]] == items


@pytest.mark.parametrize(
    "document",
    [
        HEAD | {"items": None},
        {"items": ITEMS} | HEAD,
        HEAD | {"kind": "WidgetList", "items": [{"spec": ITEMS}]},
    ],
)
def test_any_other_document_stays_whole(document):
    assert cut(document, 400) == [document]
