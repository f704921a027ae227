import pytest

from kdoctor.model.field_owners import moved_owners
from kdoctor.model.field_sets import as_fields, paths_in
from kdoctor.model.migration import missing_fields, outermost

ITEM = 'k:{"name":"a"}'


@pytest.mark.parametrize(
    ("before", "after", "lost"),
    [
        ({"a": [1, 2], "b": [], "c": None}, {"a": [2, 1], "more": 1}, []),
        ({"a": {"b": {"c": 1, "d": 2}}}, {"a": {}}, ["spec.a.b"]),
        ({"selfSigned": {}}, {}, ["spec.selfSigned"]),
        ({"a": False, "b": "90s"}, {"b": "60s"}, ["spec.a", "spec.b"]),
        ({"a": [{"b": 1}, {"b": 1}]}, {"a": [{"b": 1}]}, ["spec.a[]"]),
        ({"a": [{"b": 1}, {"b": 1}]}, {"a": [{"b": 1}, {}]}, ["spec.a[].b"]),
    ],
)
def test_what_counts_as_a_lost_field(before, after, lost):
    views = ({"metadata": {}, "spec": spec} for spec in (before, after))
    assert outermost(missing_fields(*views)) == lost


def test_a_field_set_is_written_as_the_server_writes_it():
    fields = {"f:spec": {".": {}, "f:ports": {ITEM: {".": {}, "f:name": {}}}, "f:size": {}}}
    assert as_fields(paths_in(fields)) == fields


def spec(*paths):
    return as_fields(("f:spec", *path.split()) for path in paths)


@pytest.mark.parametrize(
    ("old", "new", "owned", "afterwards"),
    [
        ({"a": 1}, {"b": {"c": 1}}, ["f:a"], ["f:b f:c"]),
        ({"a": {"b": 1, "c": 1}}, {"b": 1, "c": 1}, ["f:a", "f:a f:b"], ["", "f:b"]),
        ({"a": {"b": 1}, "c": 2}, {"b": 1, "c": 2}, ["f:a", "f:a f:b"], ["f:b"]),
        ({"a": "x"}, {"a": {"name": "x"}}, ["f:a"], ["f:a f:name"]),
        (
            {"l": [{"name": "a", "x": 1}]},
            {"l": [{"name": "a", "y": 1}]},
            [f"f:l {ITEM} f:x"],
            [f"f:l {ITEM} f:y"],
        ),
        ({"a": 1, "b": 1}, {"c": 1, "d": 1}, ["f:a"], None),
        ({"a": "x:1"}, {"host": "x", "port": 1}, ["f:a"], None),
        ({"a": 1}, {"b": True}, ["f:a"], None),
        (None, {"a": 1}, ["f:a"], ["f:a"]),
        (None, {"b": 1}, ["f:a"], None),
    ],
)
def test_ownership_follows_a_field_or_stays_in_its_version(old, new, owned, afterwards):
    entry = {"manager": "helm", "apiVersion": "acme.io/v1", "fieldsV1": spec(*owned)}
    obj = {"apiVersion": "acme.io/v2", "metadata": {"managedFields": [entry]}, "spec": new}
    converted = {"acme.io/v1": old and obj | {"apiVersion": "acme.io/v1", "spec": old}}
    entries, unfollowed = moved_owners(obj, ["acme.io/v1"], converted, at_any_cost=False)
    if afterwards:
        moved = entry | {"apiVersion": "acme.io/v2", "fieldsV1": spec(*afterwards)}
        assert (entries, unfollowed) == ([moved], [])
    else:
        assert (entries, unfollowed) == ([entry], ["spec.a"])
