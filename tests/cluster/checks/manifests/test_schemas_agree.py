"""kdoctor's pruning and validation, beside a real server's, on schemas and objects from a seed."""

import random
from contextlib import nullcontext

import pytest

from kdoctor.checks.manifests.crds.schema_diff import differences
from kdoctor.checks.manifests.validation.formats import as_enforced
from kdoctor.checks.manifests.validation.schema_fields import as_stored
from kdoctor.checks.manifests.validation.schemas import Validator
from kdoctor.model.refs import minor_of
from kdoctor.model.shapes import to_shape
from kdoctor.resources.crd_schemas import Schema
from tests.lab import objects, scenes
from tests.lab.api import ApiError
from tests.lab.charts import as_yaml
from tests.lab.waiting import until

OPEN = "x-kubernetes-preserve-unknown-fields"
NAMES = "abcd"
FORMATTED = {
    "date": ["2026-02-03", "2026-02-30"],
    "date-time": ["2026-02-03T04:05:06Z", "2026-02-03T24:05:06Z", "2026-02-03t04:05:06.7+01:00"],
    "ipv4": ["10.0.0.1", "010.0.0.1", "10.0.0.256"],
    "ipv6": ["::1", "1::2::3"],
    "cidr": ["10.0.0.1/8", "10.0.0.0/33", "::/0"],
    "uuid": ["123e4567-e89b-12d3-a456-426614174000", "123e4567e89b12d3a456426614174000"],
    "duration": ["1h30m", "5 days"],
    "uri": ["https://acme.io/a", "/a"],
    "email": ["ada@acme.io"],
    "unknown": ["x"],
}
TEXTS = ["", "a", "ab", "A1", "größe", "a-b", "a\nb", "12", "٣"]
NUMBERS = [-3, 0, 1, 2, 6, 10, 2**31 - 1]
SCALARS = {
    "string": [
        *({"format": each} for each in FORMATTED),
        *(
            {"pattern": each}
            for each in (r"^\d+$", "^[a-z]+$", "(?i)^a", r"^\w+$", "^[[:alpha:]]*$", "b$")
        ),
        *({"minLength": 2}, {"maxLength": 4}, {"enum": ["a", "ab"]}, {"not": {"enum": ["a"]}}),
    ],
    "integer": [
        *({"minimum": 1}, {"maximum": 2}, {"minimum": 1, "exclusiveMinimum": True}),
        *({"multipleOf": 3}, {"enum": [1, 2]}, {"format": "int32"}, {"format": "int64"}),
        {"oneOf": [{"minimum": 1}, {"maximum": 2}]},
    ],
    "number": [{"maximum": 2, "exclusiveMaximum": True}, {"minimum": 1}],
    "boolean": [{}],
}


def any_schema(rng, depth):
    kind = rng.choice(
        ["scalar"] * 3 + ["object", "map", "array", "open", "either"] if depth else ["scalar"]
    )
    if kind == "scalar":
        name = rng.choice(["string", *SCALARS])
        schema = {"type": name, **(rng.choice(SCALARS[name]) if rng.random() < 0.7 else {})}
        if len(schema) == 1 and rng.random() < 0.6:
            schema["default"] = {"string": "d", "boolean": False}.get(name, 7)
    elif kind == "array":
        schema = {"type": "array", "items": any_schema(rng, depth - 1)}
        schema |= rng.choice(
            [{}, {"maxItems": 1}, {"minItems": 1}, {OPEN: True}, any_unique_list(rng)]
        )
    elif kind == "map":
        schema = {
            "type": "object",
            "additionalProperties": rng.choice([True, any_schema(rng, depth - 1)]),
        }
        schema |= rng.choice([{}, {"maxProperties": 1}, {"minProperties": 1}])
    elif kind == "either":
        schema = rng.choice([{"x-kubernetes-int-or-string": True}, {OPEN: True}])
    else:
        schema = any_object(rng, depth) | ({OPEN: True} if kind == "open" else {})
    return schema | ({"nullable": True} if rng.random() < 0.2 else {})


def any_unique_list(rng):
    keyed = {"type": "object", "required": ["a"], "properties": {"a": {"type": "boolean"}}}
    as_set = {"x-kubernetes-list-type": "set", "items": {"type": "boolean"}}
    return rng.choice(
        [
            as_set,
            {"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["a"], "items": keyed},
        ]
    )


def any_object(rng, depth):
    fields = {name: any_schema(rng, depth - 1) for name in rng.sample(NAMES, 3)}
    return {
        "type": "object",
        "properties": fields,
        "required": rng.sample(list(fields), rng.randint(0, 1)),
    }


def any_value(rng, schema, depth=4):
    """Mostly of the right type, so that both outcomes are common."""
    kind = schema.get("type") if rng.random() < 0.93 else None
    kind = kind or rng.choice(["null", *SCALARS, *["object", "array"] * (depth > 0)])
    if kind == "object":
        others = schema.get("additionalProperties")
        fields = dict.fromkeys(NAMES, others if isinstance(others, dict) else {}) | schema.get(
            "properties", {}
        )
        return {
            n: any_value(rng, each, depth - 1) for n, each in fields.items() if rng.random() < 0.55
        }
    if kind == "array":
        return [
            any_value(rng, schema.get("items", {}), depth - 1) for _ in range(rng.randint(0, 2))
        ]
    texts = (
        [*FORMATTED[schema["format"]] * 2, "no good"]
        if schema.get("format") in FORMATTED
        else TEXTS
    )
    numbers = [*NUMBERS, *[2**31] * (schema.get("format") == "int32")]
    choices = {
        "string": texts,
        "integer": numbers,
        "number": [0.25, 1.5, 2],
        "boolean": [True, False],
    }
    return rng.choice(choices.get(kind, [None]))


def root_from(rng):
    return {"type": "object", "properties": {"spec": any_object(rng, 3)}}


@pytest.mark.parametrize("seed", range(3))
def test_the_server_stores_and_refuses_the_same(api, seed):
    rng, cases, outcomes = random.Random(seed), [], []
    # All CRDs go first, since the server holds each create for 2 s while its CRD is new.
    for number in range(20):
        root, kind = root_from(rng), f"Kind{number}"
        scenes.install_crd(api, kind, schema=root)
        cases.append((root, kind, [any_value(rng, root["properties"]["spec"]) for _ in range(40)]))
    minor = minor_of(api.request("GET", "/version")["gitVersion"])
    for root, kind, specs in cases:
        schema = as_enforced(to_shape(root, Schema), minor)
        for spec in specs:
            obj = objects.widget("default/a", kind, spec=spec)
            try:
                stored = api.request("POST", f"{api.collection(obj)}?dryRun=All", obj)
            except ApiError as error:
                assert error.status == 422, error
                stored = None
            faults = Validator(schema).judge(obj).faults
            assert bool(faults) == (stored is None), f"{root} {spec} {faults}"
            if stored:
                assert as_stored(obj, schema).value.get("spec") == stored.get("spec"), (
                    f"{root} {spec}"
                )
            outcomes.append(stored is None)
    assert 0.2 < sum(outcomes) / len(outcomes) < 0.8


def test_the_server_checks_the_formats_of_its_own_version(api, with_role):
    int32 = {"type": "integer", "format": "int32"}
    name = {"type": "string", "format": "k8s-short-name"}
    root = objects.schema(size=int32, asn=int32 | {"maximum": 2**32 - 1}, name=name)
    scenes.install_crd(api, "Widget", schema=root)
    minor = minor_of(api.request("GET", "/version")["gitVersion"])
    validator = Validator(as_enforced(to_shape(root, Schema), minor))
    for spec in ({"size": 2**31}, {"asn": 1}, {"name": "A_"}):
        obj = objects.widget("default/a", spec=spec)
        with pytest.raises(ApiError) if validator.judge(obj).faults else nullcontext():
            assert api.request("POST", f"{api.collection(obj)}?dryRun=All", obj)["spec"] == spec

    # Without the right to dry-run, the published schema is held to the target's formats.
    until(lambda: api.find("/openapi/v3/apis/acme.io/v1"), "the CRD to be published")
    reader, text = with_role(), as_yaml(objects.widget("default/a", spec={"size": 2**31}))
    for flags, is_checked in (((), minor >= 36), (("--target-version", "1.36"), True)):
        found = reader.json("check", "manifests", "-f", "-", *flags, stdin=text)
        assert bool(found.findings(code="manifest-rejected")) == is_checked


def mutated(rng, schema):
    """With one part of it drawn anew."""
    inner = [key for key in ("items", "additionalProperties") if isinstance(schema.get(key), dict)]
    if "properties" in schema and rng.random() < 0.8:
        name = rng.choice(list(schema["properties"]))
        return schema | {
            "properties": schema["properties"] | {name: mutated(rng, schema["properties"][name])}
        }
    if inner and rng.random() < 0.6:
        return schema | {inner[0]: mutated(rng, schema[inner[0]])}
    less = rng.choice(list(schema))
    drawn = any_schema(rng, 2)
    more = schema | drawn if drawn.get("type") == schema.get("type") else drawn
    return rng.choice(
        [
            drawn,
            more,
            {key: each for key, each in schema.items() if key != less or key in ("type", OPEN)},
        ]
    )


def test_a_schema_that_is_not_said_to_narrow_hurts_no_object():
    rng, unchanged = random.Random(0), 0
    for _ in range(3000):
        root = root_from(rng)
        changed = {
            "type": "object",
            "properties": {"spec": mutated(rng, root["properties"]["spec"])},
        }
        old, new = to_shape(root, Schema), to_shape(changed, Schema)
        if old == new or any(differences(old, new)):
            continue
        unchanged += 1
        before, after = Validator(old), Validator(new)
        for _ in range(30):
            obj = as_stored({"spec": any_value(rng, root["properties"]["spec"])}, old).value
            if not before.judge(obj).faults:
                dropped, faults = after.judge(obj)
                assert ([path for path, value in dropped if value is not None], faults) == (
                    [],
                    [],
                ), f"{root} {changed} {obj}"
    assert unchanged > 100
