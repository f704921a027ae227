"""`check -f` on a kustomization, rendered by the real kubectl."""

from pathlib import Path

import pytest

from kdoctor.model.errors import KdoctorError
from kdoctor.tools.kustomize import Kustomize, read_manifests
from kdoctor.tools.running import Program
from tests.conformance.sources import serving
from tests.lab.tools import tools_dir
from tests.unit.files.test_unrendered import config_map, write


@pytest.fixture(autouse=True)
def _with_kubectl(monkeypatch):
    monkeypatch.setenv("PATH", str(tools_dir()))


def test_objects_point_at_their_source_files():
    generator = "secretGenerator:\n- name: keys\n  literals: [a=b]\n"
    write({"base/kustomization.yaml": "resources: [maps.yaml]"})
    write({"base/maps.yaml": f"{config_map('a')}---\n{config_map('a-b')}"})
    write({"prod/kustomization.yaml": f"resources: [../base]\nnamePrefix: p-\n{generator}"})
    for source in ("prod", "prod/kustomization.yaml"):
        found = read_manifests([source]).manifests
        assert {each.name[:6]: str(each.location) for each in found} == {
            "p-a": "base/maps.yaml:1",
            "p-a-b": "base/maps.yaml:6",
            "p-keys": "prod/kustomization.yaml:4",
        }
        assert not any("annotations" in each.body["metadata"] for each in found)


def test_the_order_and_the_labels_are_those_of_the_real_build():
    write({"k/a.yaml": f"{config_map('b')}---\n{config_map('a')}"})
    keys = "sortOptions: {order: fifo}\nbuildMetadata: [managedByLabel]"
    write({"k/kustomization.yaml": f"resources: [a.yaml]\n{keys}"})
    built = [
        (e.name, len(e.marks("labels")), e.location.line) for e in read_manifests(["k"]).manifests
    ]
    assert built == [("b", 1, 1), ("a", 1, 6)]
    with serving("k") as url:
        fetched = Kustomize(Program.find("kubectl", "kubectl", 60)).download(f"{url}/a.yaml")
    assert [each.name for each in fetched] == ["b", "a"]


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("resources: [none.yaml]", "none.yaml"),
        ("secretGenerator: [{name: a, literals: [a=hunter2, hunter2]}]", "literal source"),
        ("patches: [{patch: 'stringData: {a: hunter2}'}]", "unable to parse"),
        ("resources: [bad.yaml]", "missing metadata.name"),
    ],
)
def test_a_failure_quotes_kustomize_but_no_value(text, says):
    bad = "{apiVersion: v1, kind: Secret, stringData: {a: hunter2}}"
    write({"prod/kustomization.yaml": text, "prod/bad.yaml": bad})
    with pytest.raises(KdoctorError, match=f"The kustomization prod fails: .*{says}") as raised:
        read_manifests(["prod"])
    assert "hunter2" not in str(raised.value)


def test_no_plugin_runs_and_what_needs_one_is_unread(monkeypatch):
    function = "{config.kubernetes.io/function: 'exec: {path: ./run}'}"
    plugin = f"{{apiVersion: a/v1, kind: A, metadata: {{name: a, annotations: {function}}}}}"
    write({"exec/kustomization.yaml": "generators: [a.yaml]", "exec/a.yaml": plugin})
    write({"exec/run": f"#!/bin/sh\n: > {Path.cwd()}/ran"})
    Path("exec/run").chmod(0o755)
    write({"helm/kustomization.yaml": "helmCharts: [{name: a}]"})
    found = read_manifests(["exec", "helm"]).unrendered
    assert [each.command[-1] for each in found] == ["--enable-alpha-plugins", "--enable-helm"]
    assert not Path("ran").exists()
    monkeypatch.setenv("PATH", "/none")
    assert read_manifests(["exec"]).unrendered[0].command == ("kubectl", "kustomize", "exec")
