"""Manifests as people save them."""

import io
import json
import os
import pty
import subprocess
from pathlib import Path

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from kdoctor.files import composer, manifests, yaml_text
from kdoctor.files.text import as_text
from kdoctor.model.errors import KdoctorError
from tests.lab.tools import tools_dir

HEAD = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\n"
TWO = f"# first\n{HEAD}data:\n  k: |\n    é\n    b\n---\n{HEAD.replace('name: a', 'name: b')}"
OBJECT = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}}


def write(name, content):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return name


def read_manifests(sources):
    return manifests.read_manifests(sources).manifests


def read(content):
    return read_manifests([write("m.yaml", content)])


def refusal(content=None, source="m.yaml"):
    with pytest.raises(KdoctorError) as caught:
        read_manifests([source if content is None else write(source, content)])
    return str(caught.value)


def places(found):
    return [(manifest.name, str(manifest.location)) for manifest in found]


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
def test_encodings_and_line_ends(encoding, newline):
    found = read(TWO.replace("\n", newline).encode(encoding))
    assert places(found) == [("a", "m.yaml:2"), ("b", "m.yaml:11")]
    assert found[0].body["data"] == {"k": "é\nb\n"}


def test_joined_files_keep_their_byte_order_marks():
    assert len(read(f"\ufeff{HEAD}\ufeff---\n{HEAD}---\n\ufeff{HEAD}")) == 3


def test_empty_documents_and_helms_pull_notice_are_passed_over():
    text = f"Pulled: x\nDigest: y\n---\n# Source: a\n---\nnull\n---\n{HEAD}...\n---\n"
    assert places(read(text)) == [("a", "a (m.yaml:8)")]


@pytest.mark.parametrize(
    "separator",
    ["---# b", "---#", "--- # b", "---\t", "---\xa0# b", "----", "---a: b", "--- {}", "--- !!map"],
)
def test_separators_are_those_of_kubectl(separator):
    text = f"{HEAD}{separator}\n{HEAD.replace('name: a', 'name: b')}"
    command = [tools_dir() / "kubectl", "label", "--local", "-f-", "-oname", "a=b"]
    kubectl = subprocess.run(command, input=text.encode(), capture_output=True)
    if kubectl.returncode:
        assert b"separator" in kubectl.stderr
        assert refusal(text) == "m.yaml:5: kubectl accepts only a comment after ---"
    else:
        assert kubectl.stdout.split() == [b"configmap/a", b"configmap/b"]
        assert places(read(text)) == [("a", "m.yaml:1"), ("b", "m.yaml:6")]


CIPHER = "ENC[AES256_GCM,data:eA==,iv:eQ==,tag:eg==,type:str]"
SOPS = {"sops": {"mac": CIPHER, "version": "3.9.0"}}


@pytest.mark.parametrize("dump", [json.dumps, yaml.safe_dump])
@pytest.mark.parametrize(
    "body",
    [
        {"apiVersion": CIPHER, "kind": CIPHER, "metadata": {"name": CIPHER}},
        OBJECT | {"metadata": {"name": CIPHER}},
        {"data": CIPHER},
    ],
)
def test_an_encrypted_file_says_how_to_decrypt_it(body, dump):
    message = refusal(dump(body | SOPS))
    assert "encrypted with SOPS" in message and "sops --decrypt" in message


def test_a_file_with_only_its_data_encrypted_is_read():
    assert read(json.dumps(OBJECT | {"data": {"k": CIPHER}} | SOPS))[0].name == "a"


def test_list_items_have_their_own_lines():
    text = """\
apiVersion: v1
kind: List
items:
- {apiVersion: v1, kind: Secret, metadata: {generateName: a-}}
-
  apiVersion: v1
  kind: PodList
  items:
  - metadata: {name: b}
- {apiVersion: example.com/v1, kind: AllowList, metadata: {name: c}}
"""
    found = read(text)
    assert places(found) == [("a-", "m.yaml:4"), ("b", "m.yaml:9"), ("c", "m.yaml:10")]
    assert [manifest.kind for manifest in found] == ["Secret", "Pod", "AllowList"]


def test_json_with_tabs_escapes_and_several_values():
    first = OBJECT | {"data": {"k": 'no: "😀" [\\]', "n": [1, 2.5, None, True, "yes", {}]}}
    listing = {"apiVersion": "v1", "kind": "List", "items": [OBJECT]}
    found = read(json.dumps(first) + json.dumps(OBJECT) + "\n" + json.dumps(listing, indent="\t"))
    assert [manifest.body for manifest in found] == [first, OBJECT, OBJECT]
    assert [manifest.location.line for manifest in found] == [1, 1, 7]


@pytest.mark.parametrize("ascii_only", [True, False])
def test_json_that_a_yaml_parser_would_refuse_keeps_its_lines(ascii_only):
    odd = OBJECT | {"data": {"k": "😀\x7f\x85\u2028\\ud/"}}
    listing = {"kind": "List", "items": [odd, OBJECT]}
    found = read(json.dumps(listing, indent=1, ensure_ascii=ascii_only))
    assert [(each.body, each.location.line) for each in found] == [(odd, 5), (OBJECT, 15)]


def test_json_with_a_very_long_key():
    body = OBJECT | {"k" * 2000: 1}
    assert [(each.body, each.location.line) for each in read(f"\n{json.dumps(body)}")] == [
        (body, 2)
    ]


def test_nesting_up_to_the_limit_is_read():
    assert str(read(f"{HEAD}a: {'[' * 199}1{']' * 199}")[0].body["a"]).count("[") == 199


def test_half_a_surrogate_pair_becomes_a_replacement_character():
    assert read(json.dumps(OBJECT | {"k": "\ud83d"}))[0].body["k"] == "\ufffd"


def test_yaml_that_starts_like_json():
    text = f"{json.dumps(OBJECT)}\n---\n{{apiVersion: v1, kind: Pod, metadata: {{name: b}},}}"
    assert places(read(text)) == [("a", "m.yaml:1"), ("b", "m.yaml:3")]


def test_braces_in_the_strings_of_a_rendered_manifest():
    text = HEAD + 'data:\n  a: "{{ $value }}"\n  b: up {{ .x }}\n  c: |\n    {{- if .y }}\n'
    expected = {"a": "{{ $value }}", "b": "up {{ .x }}", "c": "{{- if .y }}\n"}
    assert read(text)[0].body["data"] == expected


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("{{- if .Values.on }}\n" + HEAD + "{{- end }}\n", 1),
        ("{{/* note */}}\n" + HEAD, 1),
        (HEAD + "{{- end }}\n", 5),
        (HEAD + "  labels:\n    {{- include 'labels' . | nindent 4 }}\n", 6),
        (HEAD + "data:\n  k: {{ .Values.k }}\n", 6),
        (HEAD + 'data:\n  k: "{{ include "k" . }}"\n', 6),
        (HEAD + "{% if on %}\ndata: {}\n", 5),
        (HEAD + '  namespace: "{{ .Release.Namespace }}"\n', 5),
        (HEAD.replace("name: a", "name: a-{{ .Release.Name }}"), 4),
    ],
)
def test_unrendered_templates(text, line):
    assert refusal(text).startswith(f"m.yaml:{line}: this looks like an unrendered template")


@pytest.mark.parametrize(
    ("content", "line", "cause"),
    [
        (HEAD + "data:\n\tk: hunter2\n", 6, "a tab cannot indent"),
        (HEAD + "data:\n  k: 'hunter2\n  l: m\n", 6, "quoted scalar"),
        (HEAD + "hunter2\ndata: {}\n", 5, "':'"),
        (HEAD + "data: hunter2: x\n", 5, "mapping values are not allowed"),
        (HEAD + "data: *hunter2\n", 5, "quote a value that starts with *"),
        (HEAD + "data: &hunter2 [*hunter2]\n", 5, "no anchor"),
        (HEAD + "data: !hunter2!x y\n", 5, "tag handle"),
        (HEAD + "data: !!binary hunter2\n", 5, "not base64"),
        (HEAD + "data: {<<: hunter2}\n", 5, "<< takes a map"),
        (HEAD + "data: {[hunter2]: x}\n", 5, "a key must be"),
        (HEAD + "data: .inf\n", 5, "finite"),
        (HEAD + "data: hunter2\x1b[0m\n", 5, "control character"),
        ((HEAD + "data: hunter2é\n").encode("cp1252"), 5, "not UTF-8"),
        ('{\n"kind": "Secret"\n"data": "hunter2"}', 3, "not valid JSON"),
        ('{\n// hunter2\n"kind": "Secret"}\n}', 2, "not valid JSON"),
        (f"```yaml\n{HEAD}```\n", 1, "Markdown code fence"),
        (HEAD.replace(": v1", ":\xa0v1"), 2, "line 1 has a no-break space"),
        ("// hunter2\n" + json.dumps(OBJECT, indent=2), 1, "not valid JSON"),
        (HEAD + HEAD, 5, "no --- before it"),
        (HEAD + "---\nhunter2\n", 6, "found a bare value"),
        (json.dumps([OBJECT]), 1, "found a list"),
        ("\nkind: Secret\nmetadata: {name: hunter2}\n", 2, "no apiVersion"),
        ("apiVersion: v1\nkind: Secret\n", 1, "no metadata.name"),
        ("apiVersion: v1\nkind: Secret\nmetadata: hunter2\n", 3, "must be a map"),
        (HEAD + "  namespace: 123\n", 5, "metadata.namespace must be a string"),
        (HEAD.replace("name: a", "name: no"), 4, "metadata.name must be a string"),
        ("kind: List\nitems:\n- hunter2\n", 3, "found a bare value"),
    ],
)
def test_broken_input_gets_a_line_and_a_cause_but_is_not_quoted(content, line, cause):
    message = refusal(content)
    assert message.startswith(f"m.yaml:{line}: ")
    assert cause in message
    assert "hunter2" not in message and "\n" not in message


@pytest.mark.parametrize("text", ["", "\ufeff\n", "---\n# none\n---\n", "kind: List\nitems: []"])
def test_an_empty_source_is_an_error_even_beside_a_full_one(text):
    with pytest.raises(KdoctorError, match=r"^empty\.yaml holds no manifests$"):
        read_manifests([write("full.yaml", HEAD), write("empty.yaml", text)])


def test_sources_that_name_nothing():
    assert refusal(source="gone.yaml") == "cannot read gone.yaml: No such file or directory"
    assert "empty" in refusal(source="")


def _doubling(first, times):
    steps = (f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(times))
    return f"{HEAD}a0: &a0 {first}\n{''.join(steps)}"


BEYOND_LIMITS = {
    "deep JSON": ("[" * 500_000, "nesting"),
    "closed JSON": ("[" * 201 + "]" * 201, "nesting"),
    "deep flow": (HEAD + "a: " + "[" * 500_000, "nesting"),
    "deep block": ("- " * 500_000, "nesting"),
    "deep aliases": (_doubling("[" * 195 + "]" * 195, 9), "nesting"),
    "many aliases": (_doubling("[]", 60), "aliases"),
    "long aliases": (_doubling("x" * 2**20, 5), "aliases"),
}


@pytest.mark.parametrize("case", BEYOND_LIMITS)
def test_limits_on_nesting_and_aliases(case):
    text, what = BEYOND_LIMITS[case]
    assert what in refusal(text)


def test_limits_on_size(mocker):
    mocker.patch("kdoctor.files.text.MAX_MIB", 1)
    mocker.patch.object(composer, "MAX_VALUES", 100)
    assert refusal(HEAD + "#" * 2**20) == "m.yaml is larger than the limit of 1 MiB"
    assert "more values than the limit of 100" in refusal(f"{HEAD}a: {[1] * 100}")
    assert "more values than the limit of 100" in refusal(json.dumps(OBJECT) * 30)


def test_a_very_long_number_stays_text():
    assert read(f"{HEAD}a: {'9' * 5000}")[0].body["a"] == "9" * 5000


def test_a_folder_gives_its_manifests_in_order_and_nothing_else():
    for name, content in {
        "b.yml": HEAD,
        "a/z.json": json.dumps(OBJECT),
        "c/values-configmap.YAML": HEAD,
        "Chart.yaml": "apiVersion: v2\nname: shop\n",
        "values.yaml": "name: {{ .Release.Name }}\n",
        "values-prod.yaml": "kind: DaemonSet\n",
        "kustomization.yaml": "resources: [b.yml]\n",
        "component.yaml": "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\n",
        "patch.json": '[{"op": "remove", "path": "/spec"}]',
        "package.json": '{"name": "shop"}',
        "empty.yaml": "",
        "README.md": "{{",
        ".kdoctor.yaml": "{{",
        ".github/ci.yaml": "{{",
    }.items():
        write(f"deploy/{name}", content)
    files = [manifest.location.file for manifest in read_manifests(["deploy"])]
    assert files == ["deploy/a/z.json", "deploy/b.yml", "deploy/c/values-configmap.YAML"]


@pytest.mark.parametrize(
    "text", ["a: [", "kind: Pod\n", "metadata: {name: a}", f"{HEAD}---\na: b", json.dumps([OBJECT])]
)
def test_a_broken_or_half_manifest_in_a_folder_is_an_error(text):
    write("deploy/good.yaml", HEAD)
    write("deploy/bad.yaml", text)
    assert refusal(source="deploy").startswith("deploy/bad.yaml:")


def test_a_manifest_may_be_named_values():
    write("deploy/values.yaml", HEAD)
    write("deploy/values.json", json.dumps(OBJECT))
    assert len(read_manifests(["deploy"])) == 2


def test_a_folder_with_no_manifests():
    write("deploy/values.yaml", "a: b")
    assert refusal(source="deploy") == "deploy holds no manifests"


def test_standard_input(mocker):
    mocker.patch("sys.stdin", io.TextIOWrapper(io.BytesIO(HEAD.encode("utf-16"))))
    assert places(read_manifests(["-", "-"])) == [("a", "<stdin>:1")]
    assert refusal(source="-") == "<stdin> holds no manifests"


def test_a_terminal_is_not_waited_for(mocker):
    outer, inner = pty.openpty()
    with os.fdopen(outer), os.fdopen(inner) as terminal:
        mocker.patch("sys.stdin", terminal)
        assert "nothing is piped in" in refusal(source="-")


def test_a_pipe_from_process_substitution():
    reading, writing = os.pipe()
    with os.fdopen(writing, "w") as pipe:
        pipe.write(HEAD)
    with os.fdopen(reading):
        assert len(read_manifests([f"/dev/fd/{reading}"])) == 1


PIECES = [*"{}[],\"'\n\t#?|\\1~", ": ", "- ", "  ", "&a ", "*a ", "<<", "!!int ", "---\n", "a"]


@settings(deadline=None, database=None, derandomize=True, max_examples=500)
@given(st.lists(st.sampled_from(PIECES)).map(lambda pieces: "".join(pieces).encode()) | st.binary())
def test_any_input_gives_json_data_or_a_refusal(data):
    try:
        found = yaml_text.parse(as_text(data, "m.yaml"), "m.yaml")
    except KdoctorError as error:
        assert str(error).startswith("m.yaml:")
    else:
        json.dumps([document.value for document in found], allow_nan=False)
