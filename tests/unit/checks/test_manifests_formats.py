"""Formats in a CRD's schema, which the server checks more of from one version to the next."""

import pytest

from kdoctor.checks.manifests.crds.schema_diff import differences
from kdoctor.checks.manifests.validation.formats import as_enforced
from kdoctor.checks.manifests.validation.schemas import Validator
from kdoctor.model.shapes import to_shape
from kdoctor.resources.crd_schemas import Schema
from tests.cases.runner import findings

INTEGER, NUMBER = {"type": "integer"}, {"type": "number"}
INT32, FLOAT = INTEGER | {"format": "int32"}, NUMBER | {"format": "float"}
UINT32 = INT32 | {"maximum": 2**32 - 1}
CRD = "CRD widgets.acme.io"


def enforced(field, minor):
    return as_enforced(to_shape({"type": "object", "properties": {"a": field}}, Schema), minor)


# The answers are those of the validator in k8s.io/apiextensions-apiserver 0.35.0 and 0.36.1, and
# for 1.34 of a real server.
@pytest.mark.parametrize(
    ("field", "value", "refused_from"),
    [
        (INT32, 2**31 - 1, None),
        (INT32, -(2**31), None),
        (INT32, 2**31, 36),
        (INT32 | {"nullable": True}, -(2**31) - 1, 36),
        ({"type": "array", "items": INT32}, [1, 2**31], 36),
        ({"type": "object", "additionalProperties": INT32}, {"b": 2**31}, 36),
        (INTEGER, 2**63 - 1, None),
        (INTEGER | {"format": "uint32"}, -1, None),
        (INTEGER | {"allOf": [{"format": "int32"}]}, 2**31, None),
        ({"x-kubernetes-int-or-string": True, "format": "int32"}, 2**31, None),
        (NUMBER | {"format": "int32"}, 2**31, None),
        (NUMBER | {"format": "double"}, 1e39, None),
        (FLOAT, 0.1, None),
        (FLOAT, 3.4028235e38, None),
        (FLOAT, 3.4028236e38, 36),
        (FLOAT, -1e39, 36),
        (UINT32, 1, 36),
        (INT32 | {"multipleOf": 2**32}, 0, 36),
        (INTEGER | {"maximum": 5.5}, 1, 36),
        (INTEGER | {"maximum": 5.0}, 1, None),
        (INTEGER | {"minimum": -(2**63)}, 1, 36),
        ({"type": "string", "format": "k8s-short-name"}, "A_", 35),
        ({"type": "string", "format": "k8s-long-name"}, "A_", 35),
    ],
)
def test_a_value_is_refused_from_the_version_that_checks_it(field, value, refused_from):
    def is_refused(minor):
        return bool(Validator(enforced(field, minor)).judge({"a": value}).faults)

    assert next(filter(is_refused, (34, 35, 36)), None) == refused_from
    assert is_refused(None) == is_refused(37) == bool(refused_from)


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        (INTEGER, INT32, ["must now have the format int32"]),
        (INTEGER | {"minimum": 0}, INT32 | {"minimum": 0}, ["must now have the format int32"]),
        (NUMBER | {"format": "double"}, FLOAT, ["must now have the format float"]),
        (
            INT32 | {"maximum": 9},
            UINT32,
            ["can no longer be set, since its maximum does not fit int32"],
        ),
        (INTEGER | {"minimum": 0, "maximum": 9}, INT32 | {"minimum": 0, "maximum": 9}, []),
        (INTEGER | {"enum": [1, 2]}, INT32 | {"enum": [1, 2]}, []),
        (INTEGER, INTEGER | {"format": "int64"}, []),
        (INT32, INTEGER, []),
        (INTEGER, FLOAT, []),
    ],
)
def test_a_format_narrows_a_schema_only_where_it_is_checked(old, new, said):
    for minor, expected in ((35, []), (36, said)):
        found = differences(enforced(old, minor), enforced(new, minor))
        assert [each.says for each in found] == expected


@pytest.mark.parametrize(
    ("server", "flags", "is_checked"),
    [
        ("v1.35.2", {}, False),
        ("v1.34.0", {"target-version": "1.35"}, False),
        ("v1.35.2", {"target-version": "1.36"}, True),
        ("v1.36.1-eks-1a2b", {}, True),
        ("", {}, True),
    ],
)
def test_the_check_goes_by_the_cluster_and_the_target(server, flags, is_checked):
    case = {
        "server": server,
        "flags": flags,
        "cluster": {CRD: {"fields": {"size": INTEGER}}, "Widget shop/a": {"spec": {"size": 2**31}}},
        "manifests": {
            CRD: {"fields": {"size": INT32}},
            "Widget shop/b": {"spec": {"size": 2**31}},
            "Widget shop/c": {"spec": {"size": 2.0}},
        },
    }
    alarms = (each for each in findings("manifests", case) if each["severity"] != "info")
    found = {(each["code"], each["object"]) for each in alarms}
    expected = {("manifest-crd-rejects-objects", CRD), ("manifest-rejected", "Widget shop/b")}
    assert found == (expected if is_checked else set())
