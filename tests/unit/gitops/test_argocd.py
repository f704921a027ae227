"""`preflight --offline gitops` on an Argo CD app of apps."""

from pathlib import Path

import pytest

from tests.conformance.sources import serving
from tests.lab import objects
from tests.lab.charts import as_yaml
from tests.lab.gitops import Repository, application, chart_files, rendered, table_of
from tests.unit.gitops.test_flux import CLAIM, VALUES, settings

CASCADES = ["resources-finalizer.argocd.argoproj.io"]


@pytest.fixture
def apps(tmp_path):
    other = Repository(tmp_path / "served/git", chart_files("acme", VALUES))
    other.git("tag", "v1.0")
    with serving(tmp_path / "served") as server:
        helm = {
            "valueFiles": ["$own/values/db.yaml"],
            "valuesObject": {"b": 2},
            "parameters": [{"name": "c", "value": "$ARGOCD_APP_NAME,x"}],
        }
        chart = {"repoURL": f"{server}/git", "targetRevision": "v1.0", "path": "acme", "helm": helm}
        folder = {"path": "plain", "directory": {"recurse": True, "exclude": "{skip/*,*.json}"}}
        children = {
            "db": application("db", chart, {"ref": "own"}),
            "plain": application("plain", folder, finalizers=CASCADES),
            "web": application("web", {"path": "web", "kustomize": {"images": ["app=b:2"]}}),
            "umbrella": application("umbrella", {"path": "umbrella"}),
            "jsonnet": application("jsonnet", {"path": "jsonnet"}),
            "plugin": application("plugin", {"path": "plugin", "plugin": {}}),
        }
        dependency = "dependencies: [{name: acme, version: 1.0.0, repository: 'file://../acme'}]"
        files = {
            "root.yaml": as_yaml(application("root", {"path": "apps"})),
            **{f"apps/{name}.yaml": as_yaml(each) for name, each in children.items()},
            "values/db.yaml": "a: 1",
            "plain/deep/claim.yaml": as_yaml(CLAIM),
            "plain/skip/a.yaml": as_yaml(settings("a")),
            "plain/notes.yaml": "not: a manifest",
            "web/kustomization.yaml": "resources: [a.yaml]",
            "web/a.yaml": as_yaml(
                objects.pod("a", {"containers": [{"name": "a", "image": "app"}]})
            ),
            "web/.argocd-source.yaml": "kustomize: {namePrefix: my-}",
            "umbrella/Chart.yaml": f"apiVersion: v2\nname: umbrella\nversion: 3.0.0\n{dependency}",
            "jsonnet/main.jsonnet": "[]",
            "plugin/input.txt": "",
        }
        yield Repository("repo", files | chart_files("acme", VALUES))


def test_each_is_rendered_as_argo_cd_would(apps):
    found = {name.rpartition("/")[2]: those for name, those in rendered(apps.path).items()}
    assert found["db"][0]["data"] == {"values": '{"a":1,"b":2,"c":"db,x"}'}
    assert [each["kind"] for each in found["plain"]] == ["PersistentVolumeClaim"]
    (pod,) = found["web"]
    assert (pod["metadata"]["name"], pod["spec"]["containers"][0]["image"]) == ("my-a", "b:2")
    assert [each["metadata"]["name"] for each in found["umbrella"]] == ["umbrella"]


def test_only_what_is_touched_can_be_unread(apps, judge):
    apps.write({"values/db.yaml": "a: 2", "unused.yaml": "a: 1"})
    result = judge()
    assert (result.code, table_of(result)) == (0, {"application/db": (0, 1, 0, "ok")})
    assert "No installation reads unused.yaml." in result.report["notes"]

    apps.commit()
    apps.write({"jsonnet/main.jsonnet": "{}", "plugin/input.txt": "a", "apps/plain.yaml": None})
    result = judge()
    assert table_of(result) == {
        "application/root": (0, 0, 1, "ok"),
        "application/plain": (0, 0, 1, "error"),
        "application/jsonnet": (None, None, None, "unread"),
        "application/plugin": (None, None, None, "unread"),
    }


def test_a_manifest_in_utf_16_is_not_passed_over(judge):
    repository = Repository("repo", {"root.yaml": as_yaml(application("a", {"path": "a"}))})
    repository.write({"a/one.yaml": as_yaml(settings("one"))})
    repository.commit()
    Path("repo/a/two.yaml").write_text(as_yaml(settings("two")), "utf-16")
    assert table_of(judge()) == {"application/a": (1, 0, 0, "ok")}
