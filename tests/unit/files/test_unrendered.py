"""Folders that Kustomize or Helm must render, and what Helm prints around its manifests."""

import shlex
from pathlib import Path

import pytest

from kdoctor.files.manifests import read_manifests
from kdoctor.model.errors import KdoctorError

PATCH = "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web}\nspec: {replicas: 3}\n"
CHART = "apiVersion: v2\nname: shop\nversion: 1.0.0\n"


def config_map(name, more=""):
    return f"apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {name}\n{more}"


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


def read(source):
    """Each object's name and whether it is a draft, and the commands that render the rest."""
    given = read_manifests([source])
    commands = [shlex.join(each.command) for each in given.unrendered]
    return {each.name: each.draft for each in given.manifests}, commands


@pytest.mark.parametrize("file", ["kustomization.yaml", "kustomization.yml", "Kustomization"])
@pytest.mark.parametrize(
    ("text", "draft"),
    [
        ("resources: [a.yaml, ../../base]", False),
        ("resources: [a.yaml]\nbases: ['https://example.com/repo//base?ref=v1']", False),
        ("resources: [a.yaml, b.txt]", False),
        ("resources: [a.yaml]\nnamespace: shop", True),
        ("resources: [a.yaml]\npatches: [{path: patch.yaml}]", True),
        ("resources: [a.yaml]\nsomethingNew: true", True),
    ],
)
def test_a_kustomization_that_changes_the_result(file, text, draft):
    write({f"k/prod/{file}": text, "k/prod/a.yaml": config_map("a"), "k/prod/patch.yaml": PATCH})
    assert read("k/prod") == read("k") == ({"a": draft}, ["kubectl kustomize k/prod"])
    assert read(f"k/prod/{file}") == ({}, ["kubectl kustomize k/prod"])


def test_kustomizations_that_only_list_what_is_read():
    write({"k/base/kustomization.yaml": "resources: [./a.yaml]\npatches: []"})
    write({"k/base/a.yaml": config_map("a"), "k/prod/kustomization.yaml": "resources: [../base/]"})
    assert read("k") == ({"a": False}, [])
    assert read("k/prod") == ({}, ["kubectl kustomize k/prod"])


def test_an_overlay_stands_for_its_base_and_its_components():
    overlay = "resources: [../base]\ncomponents: [../more]\npatchesStrategicMerge: [../p.yaml]"
    write({"k/prod/kustomization.yaml": overlay, "k/p.yaml": PATCH, "k/b.yaml": config_map("b")})
    write({"k/base/kustomization.yaml": "resources: [a.yaml]", "k/base/a.yaml": config_map("a")})
    write({"k/more/kustomization.yaml": "patches: [{path: p.yaml}]", "k/more/p.yaml": "kind: Pod"})
    assert read("k") == ({"a": True, "b": False}, ["kubectl kustomize k/prod"])


def test_a_kustomization_that_includes_itself_or_a_chart():
    write({"k/kustomization.yaml": "resources: [.]\nhelmCharts: [{name: shop}]"})
    write({"k/charts/shop/Chart.yaml": CHART, "k/charts/shop/templates/a.yaml": "{{ end }}"})
    assert read("k") == ({}, ["kubectl kustomize k --enable-helm"])


def test_a_flux_kustomization_is_a_manifest():
    flux = "apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nmetadata: {name: a}"
    write({"k/kustomization.yaml": flux})
    assert read("k") == read("k/kustomization.yaml") == ({"a": False}, [])


@pytest.mark.parametrize(
    "more",
    [
        {"shop/Chart.yaml": CHART + "dependencies: [{name: db}]"},
        {"shop/charts/db-1.0.0.tgz": ""},
        {"shop/templates/b.tpl": config_map("b")},
        {"shop/templates/a.yaml": config_map("a", 'data: {k: "{{ .Values.k }}"}')},
    ],
)
def test_a_chart_that_is_more_than_its_files(more):
    write({"shop/Chart.yaml": CHART, "shop/templates/a.yaml": config_map("a")})
    write({"shop/templates/NOTES.txt": "{{ .Release.Name }}"})
    assert read(".") == ({"a": False}, [])
    write(more)
    assert read(".") == ({"a": True}, ["helm template shop --include-crds"])


def test_a_template_that_does_not_parse_names_the_command():
    write({"shop/Chart.yaml": CHART, "shop/templates/a.yaml": config_map("{{ .Release.Name }}")})
    with pytest.raises(KdoctorError, match=r"unrendered.*helm template shop --include-crds \| kd"):
        read("shop")
