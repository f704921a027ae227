"""The quick reader agrees with the careful one."""

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from kdoctor.files import quick_yaml
from kdoctor.files.quick_yaml import load, load_heads, load_outlines, parse_objects
from kdoctor.files.yaml_text import parse
from kdoctor.model.errors import KdoctorError
from kdoctor.model.shapes import to_shape
from kdoctor.resources.crd_schemas import FieldSchema
from tests.unit.test_properties import seeded

HEAD = ("apiVersion", "kind", "metadata", "items")
WORDS = st.sampled_from([*HEAD, "spec", "name", "y", "010", "1.0", "~", "<<", "a\nkind: b", "- a"])
VALUES = st.recursive(
    WORDS | st.text() | st.integers() | st.booleans() | st.none(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=4),
)


def careful(text, file):
    return [each.value for each in parse(text, file)]


def outcome(read, text):
    try:
        return read(text, "file")
    except KdoctorError as error:
        return str(error)


def heads(documents):
    found = ({key: each[key] for key in HEAD if key in each} for each in documents)
    return list(filter(None, found))


@seeded
@given(
    st.lists(st.dictionaries(WORDS, VALUES), max_size=3),
    st.sampled_from([None, False, True]),
    st.sampled_from([None, '"', "|"]),
    st.sampled_from(["\n", "\r\n"]),
)
def test_on_any_documents(documents, flow, style, line_break):
    text = yaml.safe_dump_all(
        documents, default_flow_style=flow, default_style=style, line_break=line_break
    )
    expected = outcome(careful, text)
    assert outcome(load, text) == expected
    if isinstance(expected, list):
        assert heads(load_heads(text, "file")) == heads(expected)


@pytest.mark.parametrize(
    "text",
    [
        "a: [yes, 'yes', 0x10, 1e3, ~, '']\nn: 1\n2.50: 2",
        "a: &x {b: 1}\nc: *x\nd: {<<: *x, e: 2}",
        "a: {<<: {b: 1}}",
        "a: !!binary aGk=\nb: !!str 1",
        "a: 1\na: 2",
        "a: 1\n---\n\ufeffb: 2\nc: 3",
        '{"a": "\\ud83d\\ude00"}\n{"b": 1}',
        "a: .inf",
        "~: 1",
        "[a]: 1",
        "a: b: c",
        "a: " + "[" * 300 + "]" * 300,
    ],
)
def test_on_what_is_unusual_or_wrong(text):
    assert outcome(load, text) == outcome(careful, text)


@pytest.mark.parametrize(
    "rest",
    [
        "spec:\r\n  a: b\r\n\r\n  namespace: c\r\n",
        "spec:\n  a: b\n# note\n  namespace: c\n",
        "rules:\n- a\n-\n  namespace: c\n",
        'data:\n  a: "\nmetadata:\n  name: b\n  namespace: c"\n',
        'data:\n  a: "b\nc"\n  namespace: c\n',
    ],
)
def test_nothing_of_a_cut_block_joins_the_metadata(rest):
    [found] = load_heads(f"kind: Pod\nmetadata:\n  name: a\n{rest}", "file")
    assert found["metadata"] == {"name": "a"}


@pytest.mark.parametrize(
    "labels",
    [
        '    a: b\n    c: "1.0"\n',
        "    a: b\n\n# note\n    helm.sh/resource-policy: keep\n",
        "    a: b\n      c\n    d: e\n",
        '    a: b\n    c: "d\n  namespace: e"\n',
        "    a: b\n    c: |\n      d\n",
    ],
)
def test_cutting_labels_leaves_the_rest_of_the_metadata(labels):
    text = f"kind: Pod\nmetadata:\n  annotations:\n    a: b\n  labels:\n{labels}  name: a\n"
    [found] = load_heads(text, "file")
    del found["metadata"]["labels"]
    assert found["metadata"] == {"annotations": {"a": "b"}, "name": "a"}


@pytest.mark.parametrize(
    "name", ["a.b-c:d", "no", "null", "010", "1e3", "a #b", '"a"', "a\n    b", "a\n  namespace: y"]
)
def test_a_plain_head_means_what_it_means_in_yaml(name):
    head = f"---\n# Source: a\napiVersion: v1\nkind: Pod\nmetadata:\n  name: {name}\n"
    assert load_heads(head * 2, "file") == careful(head * 2, "file")


ABOUT = st.sampled_from(["a", "a: b " * 40, "a\n\nb:\n  type: c\nd", "'a' " * 40, "{a}", ""])
SCHEMAS = st.recursive(
    st.fixed_dictionaries({}, optional={"description": ABOUT, "type": st.just("string")}),
    lambda inner: st.fixed_dictionaries(
        {},
        optional={
            "description": ABOUT,
            "type": st.just("object"),
            "items": inner,
            "additionalProperties": inner | st.booleans(),
            "x-kubernetes-preserve-unknown-fields": st.booleans(),
            "properties": st.dictionaries(st.sampled_from(["description", "type", "a"]), inner),
        },
    ),
)


@seeded
@given(SCHEMAS, st.sampled_from([None, False]), st.booleans())
def test_an_outline_has_every_field_of_the_schema(schema, flow, sort):
    text = yaml.safe_dump({"schema": schema}, default_flow_style=flow, sort_keys=sort)
    [outline] = load_outlines(text, "file")
    assert to_shape(outline["schema"], FieldSchema) == to_shape(schema, FieldSchema)


def test_what_charts_usually_render_is_read_quickly(mocker):
    careful_reader = mocker.spy(quick_yaml, "parse")
    text = (
        "---\n# Source: a\nkind: A\nspec:\n  a: |\n    b\nmetadata:\n  name: a\n---\n---\nkind: B\n"
    )
    assert load_heads(text, "file") == [{"kind": "A", "metadata": {"name": "a"}}, {"kind": "B"}]
    assert load(text, "file")[0]["spec"] == {"a": "b\n"}
    careful_reader.assert_not_called()


@pytest.mark.parametrize("odd", ["", "---\n{kind: List, items: [%s]}\n", "---\n# only this\n"])
def test_a_large_stream_gives_the_same_objects_and_lines(odd):
    one = '{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {a: "%s"}}' % ("x" * 99_000)
    block = "apiVersion: v1\nkind: Secret\nmetadata: {name: b}\ndata:\n  a: |+\n    x\n\n"
    last = f"{odd.replace('%s', one)}---\n{one}"
    text = f"---\n# Source: a\n\n{one}\n---\n{block}---\n---\n{one}\n{last}"
    quick, slow = (
        [(e.value, e.line()) for e in read(text, "f")] for read in (parse_objects, parse)
    )
    assert quick == slow
