"""Changes that reach an installation in ways that are easy to miss."""

import os
from unittest.mock import patch

import pytest

from kdoctor.commands.gitops import surveyed
from kdoctor.gitops.comparison import differences
from kdoctor.gitops.trees import glob
from kdoctor.model.options import Options
from kdoctor.tools.kustomize import NO_PLUGINS
from tests.lab import objects
from tests.lab.charts import as_yaml
from tests.lab.fake_cluster import FakeCluster
from tests.lab.gitops import (
    Repository,
    application,
    bootstrapped,
    chart_files,
    flux_object,
    kustomization,
    rendered,
)

SHOP = {"shop/claim.yaml": as_yaml(objects.claim("shop/data"))}
FLUX = bootstrapped(kustomization("shop", "shop"))
SUBMODULE = "shop/vendor is a Git submodule, which kdoctor does not read"
# As the chart argocd-apps does, it makes Applications of its values alone.
OF_VALUES = "{{ toYaml (merge (dict `kind` `Application`) .Values.app) }}"


def argo_cd(**source):
    return {"root.yaml": as_yaml(application("shop", {"path": "shop", **source}))}


def flux(old, new):
    return FLUX | {"cluster/sync.yaml": FLUX["cluster/sync.yaml"].replace(old, new)}


def touched():
    return {name.rpartition("/")[2]: each for name, each in rendered("repo", "HEAD").items()}


@pytest.mark.parametrize(
    ("root", "branch"),
    [
        (flux("branch: main", "branch: 1.2.x"), "other"),
        (argo_cd(targetRevision="v1.2-stable"), "v1.2-stable"),
        (argo_cd(targetRevision="refs/heads/1.2"), "other"),
    ],
)
def test_a_branch_may_be_named_like_a_version(root, branch):
    repo = Repository("repo", root | SHOP)
    repo.git("update-ref", f"refs/remotes/origin/{branch}", "HEAD")
    repo.edit("shop/claim.yaml", "name: data", "name: other")
    assert [each["metadata"]["name"] for each in touched()["shop"]] == ["other"]


@pytest.mark.parametrize(
    ("root", "found"),
    [
        (argo_cd(directory={"recurse": True}), {"shop": SUBMODULE}),
        (argo_cd(), {}),
        (flux("  ref:", "  recurseSubmodules: true\n  ref:"), {"shop": SUBMODULE}),
        (FLUX, {}),
    ],
)
def test_a_submodule_counts_if_the_controller_reads_it(root, found):
    repo = Repository("repo", root | SHOP)
    repo.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},shop/vendor")
    assert touched() == found


@pytest.mark.parametrize("file", ["base/values.yaml", "values/more.yaml", "charts/acme/a.yaml"])
def test_the_inputs_of_a_chart_within_a_kustomization_touch_it(file):
    chart = {"name": "acme", "additionalValuesFiles": ["../values/more.yaml"]}
    base = {"helmGlobals": {"chartHome": "../charts"}, "helmCharts": [chart]}
    files = {"shop/kustomization.yaml": "resources: [../base]", file: "a: 1"}
    repo = Repository("repo", argo_cd() | files | {"base/kustomization.yaml": as_yaml(base)})
    repo.write({file: "a: 2"})
    assert touched() == {"shop": NO_PLUGINS}


def test_another_repository_may_include_the_checkout():
    include = [{"repository": {"name": "flux-system"}, "fromPath": "shop"}]
    other = flux_object("GitRepository", "flux-system/other", url="/no/url", include=include)
    shop = kustomization("shop", ".", sourceRef={"kind": "GitRepository", "name": "other"})
    Repository("repo", bootstrapped(other, shop) | SHOP).write({"shop/claim.yaml": None})
    assert list(touched()) == ["shop"]


def test_what_a_sparse_checkout_leaves_out_is_not_deleted():
    repo = Repository("repo", FLUX | SHOP)
    repo.git("sparse-checkout", "set", "cluster")
    assert touched() == {}


@pytest.mark.parametrize("is_live", [False, True])
def test_a_chart_may_make_applications_of_its_values(is_live):
    child = application("shop", {"path": "shop"})
    values = {"app": {key: each for key, each in child.items() if key != "kind"}}
    root = application("root", {"path": "apps", "helm": {"valuesObject": values}})
    repo = Repository("repo", {"root.yaml": as_yaml(root), **chart_files("apps", OF_VALUES)} | SHOP)
    repo.edit("shop/claim.yaml", "name: data", "name: other")
    made = {"group": "argoproj.io", "kind": "Application", "namespace": "argocd", "name": "shop"}
    live = {"Application": [root | {"status": {"resources": [made]}}, child]}
    with patch("kdoctor.commands.gitops._reader", return_value=lambda _, k, *__: live.get(k, [])):
        source = FakeCluster() if is_live else None
        with surveyed(repo.path, "HEAD", source, Options(), 120, lambda *_: None) as (survey,):
            assert [each.ref.name for each in differences(survey)] == ["shop"]


@pytest.mark.parametrize(
    ("pattern", "matching"),
    [("[a-m]*", "db"), ("[^_a-m]*", "web"), ("[!a-z]*", "_old"), ("[z-a]*", ""), ("[^z-a]b", "db")],
)
def test_a_pattern_may_have_any_range(pattern, matching):
    assert " ".join(filter(glob(pattern).fullmatch, ("db", "web", "_old"))) == matching


def test_the_name_of_a_file_need_not_be_utf_8(judge):
    repo = Repository("repo", FLUX | SHOP)
    repo.write({os.fsdecode(b"caf\xe9.yaml"): "a: b"})
    result = judge("--report", "yaml=report.yaml")
    assert (result.code, result.report["notes"]) == (0, [r"No installation reads caf\udce9.yaml."])
