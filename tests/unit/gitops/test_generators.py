"""The Applications that an ApplicationSet makes, with --offline."""

import pytest

from tests.lab import objects
from tests.lab.charts import as_yaml
from tests.lab.gitops import URL, Repository, application, rendered, table_of

FOLDERS = [{"path": "apps/*"}, {"path": "apps/old", "exclude": True}]
BY_FOLDER = {"git": {"repoURL": URL, "revision": "HEAD", "directories": FOLDERS}}
BY_FILE = {"git": {"repoURL": URL, "revision": "HEAD", "files": [{"path": "apps/*/app.json"}]}}
STAGES = {"list": {"elements": [{"stage": "test"}, {"stage": "live"}]}}
MATRIX = {"matrix": {"generators": [BY_FOLDER, STAGES]}}


def repository(generator, name, path, **spec):
    made = application("shop", {"path": path})
    template = {"metadata": {"name": name}, "spec": made["spec"]}
    spec = {"generators": [generator], "template": template, **spec}
    parent = objects.manifest("argoproj.io/v1alpha1", "ApplicationSet", "argocd/all", spec=spec)
    files = {
        "set.yaml": as_yaml(parent),
        "base/kustomization.yaml": "resources: [claim.yaml]",
        "base/claim.yaml": as_yaml(objects.claim("data")),
        "apps/My_Shop/kustomization.yaml": "resources: [../../base]",
        "apps/My_Shop/app.json": '{"team": {"name": "sales"}}',
        "apps/old/README.md": "",
        "apps/.hidden/README.md": "",
    }
    return Repository("repo", files)


@pytest.mark.parametrize(
    ("generator", "is_go", "name", "made"),
    [
        (BY_FOLDER, False, "{{ path[0] }}-{{path.basenameNormalized}}", {"apps-my-shop"}),
        (BY_FOLDER, True, "{{ index .path.segments 0 }}", {"apps"}),
        (BY_FILE, False, "{{ team.name }}", {"sales"}),
        (BY_FILE, True, "{{ .team.name }}", {"sales"}),
        (MATRIX, True, "{{ .stage }}", {"test", "live"}),
    ],
)
def test_generators_are_expanded(generator, is_go, name, made):
    repository(generator, name, "{{ .path.path }}" if is_go else "{{ path }}", goTemplate=is_go)
    found = rendered("repo")
    assert {each["metadata"]["name"] for each in found.pop("applicationset/argocd/all")} == made
    assert [each["kind"] for [each] in found.values()] == ["PersistentVolumeClaim"] * len(made)


@pytest.mark.parametrize(("preserves", "code"), [(False, 1), (True, 0)])
def test_a_deleted_folder_takes_its_objects_along(judge, preserves, code):
    policy = {"preserveResourcesOnDeletion": preserves}
    repo = repository(BY_FOLDER, "{{ path.basenameNormalized }}", "{{ path }}", syncPolicy=policy)
    repo.write({"apps/My_Shop/kustomization.yaml": None, "apps/My_Shop/app.json": None})
    assert judge().code == code


@pytest.mark.parametrize(
    ("generator", "name", "code"),
    [
        (BY_FOLDER, "shop", 1),
        (BY_FOLDER, "{{ .path.basename | lower }}", 3),
        ({"clusters": {}}, "a", 3),
    ],
)
def test_a_change_to_a_shared_base_never_passes_unjudged(judge, generator, name, code):
    repo = repository(generator, name, "apps/My_Shop", goTemplate=True)
    repo.edit("base/claim.yaml", "name: data", "name: other")
    result = judge()
    assert result.code == code
    assert code == 3 or table_of(result) == {"application/shop": (1, 0, 1, "error")}
