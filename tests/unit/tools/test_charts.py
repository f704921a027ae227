"""Fetching and rendering with the real Helm, and no cluster."""

import io
import json
import subprocess
from pathlib import Path

import pytest

from kdoctor.files.chart_archive import read_chart_files
from kdoctor.model.errors import KdoctorError
from kdoctor.model.given_values import from_a_program, leaves
from tests.conformance.sources import serving
from tests.lab import objects
from tests.lab.proposals import change_by
from tests.lab.registry import serving_chart
from tests.lab.tools import tools_dir
from tests.unit.files.test_unrendered import write

SECRET = "Tr0ub4dor"
CHART = "{apiVersion: v2, name: acme, version: 1.0.0}"
TEMPLATE = """
apiVersion: v1
kind: ConfigMap
metadata: {name: "{{ .Chart.Name }}-{{ .Release.Name }}"}
data:
  values: {{ toJson .Values | quote }}
  version: {{ .Capabilities.KubeVersion.GitVersion }}
  {{- range list "policy/v1beta1" "policy/v1/PodDisruptionBudget" }}
  {{ . }}: "{{ $.Capabilities.APIVersions.Has . }}"
  {{- end }}
{{ with .Values.refuse }}{{ fail (printf "%s is no good, nor is %s" . (b64enc .)) }}{{ end }}
"""


class Helm:
    def __init__(self, major):
        self.program, self.environment = tools_dir(helm=major) / "helm", {"HOME": str(Path.cwd())}
        write({"acme/Chart.yaml": CHART, "acme/templates/a.yaml": TEMPLATE})

    def run(self, *words):
        subprocess.run([self.program, *words], env=self.environment, check=True)

    def change(self, *words, **more):
        return change_by(self.environment, self.program, *words, offline=True, **more)

    def names(self, *words):
        return [each.name for each in self.change("install", *words).manifests]


@pytest.fixture(params="34")
def each_helm(request):
    return Helm(request.param)


@pytest.fixture
def helm():
    return Helm("4")


def test_archives_urls_repositories_and_registries(each_helm):
    helm = each_helm
    helm.run("package", "acme", "-d", "served")
    helm.run("repo", "index", "served")
    archive = Path("served/acme-1.0.0.tgz")
    Path("acme").rename("moved")
    with serving("served") as url, serving_chart(archive, "acme", "1.0.0") as oci:
        helm.run("repo", "add", "lab", url)
        with_login = url.replace("://", f"://me:{SECRET}@")
        for chart in (
            [archive],
            [f"{url}/{archive.name}"],
            ["lab/acme", "--version", "^1"],
            [oci, "--plain-http"],
            ["acme", "--repo", with_login, "--password", SECRET],
        ):
            change = helm.change("install", "x", *chart)
            assert [each.name for each in change.manifests] == ["acme-x"], chart
        assert change.command.chart_words == ("acme", "--repo", url)
        with pytest.raises(KdoctorError, match=r"cannot be fetched. Helm says .*404") as raised:
            helm.change("install", "x", f"{with_login}/none.tgz?token={SECRET}")
    assert SECRET not in str(raised.value)


def test_dependencies_are_updated_in_a_copy(each_helm):
    needs = "dependencies: [{name: acme, version: 1.0.0, repository: 'file://../acme'}]"
    write({"outer/Chart.yaml": f"apiVersion: v2\nname: outer\nversion: 1.0.0\n{needs}\n"})
    Path("outer/Chart.yaml").write_text(Path("outer/Chart.yaml").read_text(), "utf-16")
    (refusal,) = each_helm.change("install", "x", "outer").preflight.refusals
    assert "missing in charts/ directory" in refusal.quote
    change = each_helm.change("install", "x", "outer", "--dependency-update", target_minor=30)
    assert [each.name for each in Path("outer").iterdir()] == ["Chart.yaml"]
    # A subchart sees the target's APIs too, and none that it has removed.
    assert change.manifests[0].body["data"] | {"values": ""} == {
        "values": "",
        "version": "v1.30.0",
        "policy/v1beta1": "false",
        "policy/v1/PodDisruptionBudget": "true",
    }


def test_it_reads_the_files_that_helm_packs(helm):
    names = "big/a", "crds/a.bak", "crds/old/a", "crds/big", "docs/a", "crds/docs/a"
    write({f"acme/{name}": "" for name in names})
    write({"acme/.helmignore": "# *\n\nbig/\n*.bak\r\ncrds/o*\n/docs\n"})
    helm.run("package", "acme")
    folder, packed = (read_chart_files(Path(each)).files for each in ("acme", "acme-1.0.0.tgz"))
    assert folder.keys() == packed.keys()


def test_generated_names(helm):
    assert helm.names("acme", "--name-template", '{{ lower "AB" }}') == ["acme-ab"]
    assert helm.names("-g", "./acme")[0].startswith("acme-acme-1")


def test_a_post_renderer_sees_no_crds_and_may_drop_the_comments():
    helm = Helm("3")
    crd = json.dumps(objects.crd(group="acme-c.io"))
    write({"acme/crds/c.yaml": crd, "post": '#!/bin/sh\nsed -e "/^#/d" -e "s/acme-/$1-/"'})
    Path("post").chmod(0o755)
    change = helm.change("install", "x", "acme", "--post-renderer=./post", "--post-renderer-args=p")
    found = [(each.name, each.from_crds_folder) for each in change.manifests]
    assert found == [("widgets.acme-c.io", True), ("p-x", False)]


def test_piped_values_are_read_once_and_no_value_is_quoted(helm, offline):
    words = "preflight", "--offline", "-o", "json", helm.program, "install", "x", "acme", "-f", "-"
    result = offline(*words, stdin=json.dumps({"refuse": SECRET}))
    (evidence,) = result.finding(code="command-refused")["evidence"]
    assert (result.code, SECRET in result.text) == (1, False)
    assert "(acme/templates/a.yaml:11:28): <redacted> is no good, nor is <redacted>" in evidence


def test_a_pipe_reaches_helm_byte_for_byte(helm, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"a\r\n\xff")))
    write({"acme/templates/a.yaml": '{{ fail (printf "%d bytes" (len .Values.key)) }}'})
    (refusal,) = helm.change("install", "x", "acme", "--set-file", "key=-").preflight.refusals
    assert refusal.quote.endswith("4 bytes")


@pytest.mark.parametrize(
    ("words", "says"),
    [
        (["x", "acme", "--set", f"a=b,{SECRET}"], "a --set is not valid. A comma in a value needs"),
        (["x", "acme", "--set-file", f"a={SECRET}"], "that --set-file names for a cannot be"),
        (["x", "acme", "--set-file", f"a={SECRET * 99}"], "that --set-file names for a cannot be"),
        (["x", "acme", "-f", f"a={SECRET}"], "a KEY=VALUE needs --set"),
        (["x", "acme", "-f", "bad.yaml"], "bad.yaml is not a YAML map"),
        (["x", "acme", "-f", "none.yaml"], "none.yaml: no such file"),
        (["x", "acme", "--set", "a=b", f"c={SECRET}"], "needs a name and a chart"),
        (["x", "--set", "a=b", f"c={SECRET}"], "Each needs its own --set"),
        ([f"c={SECRET}", "acme"], "A release's name must be"),
        (["x", "./none"], "The chart ./none does not exist"),
        (["x", "."], "has no Chart.yaml"),
        (["x", "bad.yaml"], "not a whole, gzipped archive"),
    ],
)
def test_bad_input(helm, words, says):
    write({"bad.yaml": f"a: *{SECRET}"})
    with pytest.raises(KdoctorError, match=says) as raised:
        helm.change("install", *words)
    assert SECRET not in str(raised.value)


def test_helm_cannot_follow_kdoctor_to_another_cluster(helm, offline):
    words = "--offline", "--cluster", "other", helm.program, "install", "x", "acme"
    result = offline("preflight", *words)
    assert (result.code, "Helm has no --cluster" in result.err) == (2, True)


def test_a_flag_of_the_other_helm_is_refused():
    with pytest.raises(KdoctorError, match=r"Helm v3\S+ has no flag --force-conflicts"):
        Helm("3").change("upgrade", "x", "acme", "--force-conflicts")


@pytest.mark.parametrize(
    ("error", "value", "shown"),
    [
        (
            "at (a/templates/b.yaml:7:7): bad pin 7",
            "7",
            "at (a/templates/b.yaml:7:7): bad pin <redacted>",
        ),
        (
            "cannot unmarshal !!str `Tr0ub4d...` into x",
            SECRET,
            "cannot unmarshal !!str `<redacted>` into x",
        ),
        ("- at '/a': 'TR0UB4DOR' does not match", SECRET, "- at '/a': '<redacted>' does not match"),
        ("maximum: got 9.8765\u00d710\u2079, want 5", "1", "maximum: got <redacted>, want 5"),
        ("bad pin 1.2345678e+07", 12345678, "bad pin <redacted>"),
        ("bad: second line", "first\nsecond line\n", "bad: <redacted>"),
        ("bad Tr0ub4dor", "VHIwdWI0ZG9y", "bad <redacted>"),
        ("too long: Tr0ub4d", SECRET, "too long: <redacted>"),
        ('function "horse" not defined', "a{{horse}}", 'function "<redacted>" not defined'),
        ('function "lokup" not defined', "a function", 'function "lokup" not defined'),
    ],
)
def test_helms_words_lose_the_values(error, value, shown):
    assert from_a_program(error, [*leaves(value)]) == shown


def test_what_is_unknown_offline_is_no_refusal(helm):
    lost = 'and .Release.IsUpgrade (not (lookup "v1" "Secret" "a" "b"))'
    wants = "{{ if " + lost + ' }}{{ fail "no password" }}{{ end }}'
    write({"acme/templates/b.yaml": wants + '{{ $_ := required "give it" .Values.a }}'})
    write({"acme/.helmignore": "*kdoctor*"})
    assert helm.change("upgrade", "x", "acme", "--set", "a=b").manifests
    blind = helm.change("upgrade", "x", "acme").preflight
    assert (blind.refusals, blind.gaps[-1].reason) == ((), "unrendered")
    write({"acme/Chart.yaml": CHART.replace("}", ", kubeVersion: <1.30.0}")})
    with pytest.raises(KdoctorError, match=r"Give --target-version, .*<1\.30\.0"):
        helm.change("install", "x", "acme")
