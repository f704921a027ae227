"""What cannot be rendered is unread if the change touches it, however indirectly."""

import pytest

from tests.lab import objects
from tests.lab.charts import as_yaml
from tests.lab.gitops import Repository, application, bootstrapped, flux_object, kustomization

ARTIFACT = {"kind": "OCIRepository", "name": "shop"}
SOURCE = flux_object("OCIRepository", "flux-system/shop", url="oci://registry.invalid/shop")


@pytest.mark.parametrize(
    "root",
    [
        bootstrapped(SOURCE, kustomization("shop", "shop", sourceRef=ARTIFACT)),
        {"root.yaml": as_yaml(application("shop", {"path": "shop", "plugin": {}}))},
    ],
)
def test_a_base_outside_its_folder_touches_it(judge, root):
    files = {
        "shop/kustomization.yaml": "resources: [../base]",
        "base/kustomization.yaml": "resources: [claim.yaml]",
        "base/claim.yaml": as_yaml(objects.claim("data")),
    }
    Repository("repo", root | files).edit("base/claim.yaml", "name: data", "name: other")
    assert judge().code == 3


def test_a_changed_resource_set_is_unread(judge):
    spec = {"resources": [objects.claim("shop/data")]}
    parent = objects.manifest("fluxcd.controlplane.io/v1", "ResourceSet", "shop/all", spec=spec)
    Repository("repo", bootstrapped(parent)).edit("cluster/apps.yaml", "name: data", "name: other")
    assert [each["resource"] for each in judge().report["unread"]] == ["resourceset/shop/all"]
