"""What is read from a chart's files: the CRDs of its hooks, and the values that it knows."""

import bz2
import gzip
import io
import lzma
import subprocess
import tarfile
from base64 import b64encode

import pytest

from kdoctor.facts.installations.helm.constraints import admits
from kdoctor.files.chart_archive import ChartFiles, read_chart_files
from kdoctor.files.chart_hooks import with_hook_crds
from kdoctor.files.chart_values import known_to_a_release, unknown_keys
from kdoctor.model.errors import KdoctorError
from kdoctor.model.manifest import Manifest
from kdoctor.model.refs import Location
from tests.lab import objects
from tests.lab.charts import as_yaml, chart, crd_hook, with_files
from tests.lab.tools import tools_dir

WIDGETS, GADGETS = (as_yaml(objects.crd(kind)).encode() for kind in ("Widget", "Gadget"))
BOTH = WIDGETS + b"---\n" + GADGETS
UNKNOWN = "unknown"


def tarred(**files):
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w:gz") as archive:
        for name, data in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return packed.getvalue()


def applied(*bodies, files=(), in_crds_folder=()):
    """The kinds whose CRDs a hook is found to apply."""
    rendered = [
        *(Manifest(e, Location("-", 1, "acme/crds/all.yaml")) for e in in_crds_folder),
        *(Manifest(e, Location("-", 1, "acme/templates/all.yaml")) for e in bodies),
    ]
    found = with_hook_crds(rendered, "upgrade", ChartFiles(dict(files)))
    if any(each.applies_unknown_crds for each in found):
        return UNKNOWN
    return sorted(each.body["spec"]["names"]["kind"] for each in found if each.applied_by)


@pytest.mark.parametrize(
    "packed",
    [
        BOTH,
        gzip.compress(BOTH),
        bz2.compress(BOTH),
        lzma.compress(BOTH),
        b64encode(gzip.compress(BOTH)),
        tarred(a=WIDGETS, b=GADGETS),
    ],
    ids=["plain", "gzip", "bzip2", "xz", "base64", "tar"],
)
def test_crds_in_a_config_map(packed):
    holder = objects.config_map("bundle", binaryData={"all": b64encode(packed).decode()})
    assert applied(holder, *crd_hook("/setup", "bundle")) == ["Gadget", "Widget"]


FILES = {
    "files/full/widgets.yaml": WIDGETS,
    "files/lax/widgets.yaml": WIDGETS,
    "files/gadgets.yaml.gz": gzip.compress(GADGETS),
}


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("kubectl apply -f https://git.example/v2/files/full/widgets.yaml", ["Widget"]),
        ("kubectl -n ops replace -f /work/full/*.yaml", ["Widget"]),
        ("zcat /crds/gadgets.yaml.gz | kubectl apply -f -", ["Gadget"]),
        (f"kubectl apply -f - <<EOF\n{GADGETS.decode()}EOF", ["Gadget"]),
        ("kubectl apply -f /crds/widgets.yaml", UNKNOWN),  # either of two
        ("kubectl apply -f https://git.example/other/crds.yaml", UNKNOWN),
        ("kubectl apply -f https://git.example/crds/strict/gadgets.yaml.gz", UNKNOWN),  # a namesake
        ("acme install --crds-only", UNKNOWN),  # the chart has two versions of one
        ("kubectl label crd widgets.acme.io upgrade=done", []),
        ("kubectl wait crd/widgets.acme.io && kubectl apply -f /defaults.yaml", []),
        ("kubectl create secret generic crd-token", []),
        ("acme migrate --resource widgets.acme.io", []),
    ],
)
def test_what_a_hooks_command_applies(script, expected):
    assert applied(*crd_hook(script), files=FILES) == expected


def test_crds_in_a_hooks_image_are_taken_to_be_the_charts():
    script, folder = "acme install --crds-only", [objects.crd()]
    assert applied(*crd_hook(script), in_crds_folder=folder) == ["Widget"]
    assert applied(*crd_hook(script)) == UNKNOWN
    assert applied(*crd_hook(script, "crds-of-another"), in_crds_folder=folder) == UNKNOWN
    assert applied(*crd_hook(script, verbs=["get"]), in_crds_folder=folder) == []
    assert applied(*crd_hook(script, event="pre-install"), in_crds_folder=folder) == []


@pytest.mark.parametrize(
    "data",
    [gzip.compress(BOTH)[:-30], b"kind: CustomResourceDefinition\nmetadata: [", b"BZh"],
    ids=["cut short", "no yaml", "no bzip2"],
)
def test_damaged_crds_are_unknown(data):
    holder = objects.config_map("crds", binaryData={"all": b64encode(data).decode()})
    hook = crd_hook("kubectl apply -f /crds", "crds")
    assert applied(holder, *hook, in_crds_folder=[objects.crd()]) == UNKNOWN


def files_of(name, template="", values="", about="", subcharts=()):
    texts = {"Chart.yaml": f"name: {name}\n{about}", "templates/a.yaml": template}
    texts["values.yaml"] = values
    return ChartFiles({path: each.encode() for path, each in texts.items()}, subcharts)


@pytest.mark.parametrize(
    ("template", "values", "unknown"),
    [
        ("", "a: {b: {c: 1}}", None),
        ("", "a: {}", None),
        ("", "a: {b: null}", None),
        ("{{ .Values.a.b.c }}", "", None),
        ("{{ toYaml $.Values.a }}", "a: {z: 1}", None),
        ("{{ ((.Values.a).b | default dict).c }}", "", None),
        ('{{ index .Values "a" "b" "c" }}', "", None),
        ('{{ dig "a" "b" "c" "" .Values.AsMap }}', "", None),
        ('{{ include "x" (dict "of" .Values.a) }}', "", None),
        ("{{ with .Values.a }}{{ .b.c }}{{ end }}", "", None),
        ("{{ with .Values.a }}{{ toYaml . }}{{ end }}", "", None),
        ("{{ $a := .Values.a }}{{ if $a.b.c }}{{ end }}", "", None),
        ("{{ range $k, $v := .Values.a }}{{ end }}", "", None),
        ("{{ if gt (len .Values.a.b) 1 }}{{ end }}", "", None),
        ("", "z: '{{ .Values.a.b.c }}'", None),
        ("", "z: 1", "a"),
        ("{{/* .Values.a.b.c */}}", "", "a"),
        ("{{ if .Values.a }}{{ .Values.a.z }}{{ end }}", "", "a.b"),
        ("{{ with .Values.a }}{{ .b.z }}{{ end }}{{ toYaml . }}", "", "a.b.c"),
        ("{{ $a := .Values.a | default dict }}{{ $a.z }}", "a: {z: 1}", "a.b"),
    ],
)
def test_which_keys_a_chart_knows(template, values, unknown):
    key = ("a", "b", "c")
    found = unknown_keys(files_of("acme", template, values), [key])
    assert found == ({key: tuple(unknown.split("."))} if unknown else {})


def test_subcharts_libraries_globals_and_switches_count():
    cache = files_of("redis", "{{ .Values.size }}{{ .Values.global.registry }}")
    library = files_of("common", "{{ .Values.nameOverride }}", about="type: library")
    about = "dependencies: [{name: redis, alias: cache, condition: use.it, tags: [x]}, {name: far}]"
    acme = files_of("acme", about=about, subcharts=(cache, library))
    known = ["cache.size", "global.registry", "nameOverride", "use.it", "tags.x", "far.any"]
    unknown = ["redis.size", "cache.room", "global.mirror"]
    keys = [tuple(each.split(".")) for each in (*known, *unknown)]
    assert list(map(".".join, unknown_keys(acme, keys))) == unknown


def test_reused_values_do_not_pass_for_the_old_charts():
    templates, keys = {"templates/a.yaml": "{{ .Values.used }}"}, [("typo",), ("used",)]
    assert known_to_a_release(templates, {"typo": 1, "used": 1}, [], keys) == [1]


def test_a_packaged_chart_reads_like_its_folder(tmp_path):
    folder = with_files(chart(objects.config_map("a")), {"files/a.txt": "a"})
    chart(objects.config_map("b"), name="inner", inside=folder)
    helm = tools_dir() / "helm"
    subprocess.run(
        [helm, "package", folder], check=True, capture_output=True, env={"HOME": tmp_path}
    )
    archive = tmp_path / "acme-1.0.0.tgz"
    packed = read_chart_files(archive)
    assert packed.files.keys() == read_chart_files(folder).files.keys()
    assert list(packed.subcharts_by_alias) == ["inner"]

    archive.write_bytes(archive.read_bytes()[:200])
    with pytest.raises(KdoctorError, match="damaged archive"):
        read_chart_files(archive)


CONSTRAINTS = [
    *(">=1.25.0-0", ">= 1.36.0-0", "<1.35.0-0", "<=1.35", "<=1.35.0-0", ">1.35", ">1.34", "!=1.35"),
    *("1.30 - 1.34", "1.30.0-0 - 1.35", ">=1.20, <1.35", "<1.20 || >=1.35.0-0", "1.35.x", "*"),
    *("^1.22.0-0", "~1.34.0-0", "~1.35", "v1.35.0", ">=1.35.1"),
]


def test_constraints_agree_with_helm(tmp_path):
    """One chart asks Helm's own library about them all."""
    asked = "".join(f'# {{{{ semverCompare "{each}" "1.35.0" }}}}\n' for each in CONSTRAINTS)
    folder = with_files(chart(), {"templates/a.yaml": f"{asked}kind: A\n"})
    words = [tools_dir() / "helm", "template", folder]
    said = subprocess.check_output(words, text=True, env={"HOME": tmp_path}).splitlines()
    answers = [each == "# true" for each in said if each in ("# true", "# false")]
    assert {each: admits(each, (1, 35, 0)) for each in CONSTRAINTS} == dict(
        zip(CONSTRAINTS, answers, strict=True)
    )
    assert admits("soon", (1, 35, 0)) is None
