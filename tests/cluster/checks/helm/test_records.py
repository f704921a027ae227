"""The Secrets and ConfigMaps in which Helm keeps its releases."""

import json
from pathlib import Path

import pytest

from kdoctor.files.helm_release import decode_release
from kdoctor.model.release import ReleaseObject

CHART = {
    "Chart.yaml": "apiVersion: v2\nname: shop\nversion: 1.2.3\n",
    "values.yaml": "password: hunter2\n",
    "crds/README.md": "Not a manifest: {{\n",
    "crds/more/widgets.yaml": """\
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
spec:
  group: records.example.com
  names: {kind: Widget, plural: widgets}
  scope: Namespaced
  versions:
  - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}
metadata:
  name: widgets.records.example.com
""",
    "templates/all.yaml": """\
apiVersion: v1
kind: Secret
metadata:
  name: login
  namespace: {{ .Release.Namespace }}
  annotations: {helm.sh/resource-policy: keep}
stringData:
  password: {{ .Values.password }}
---
apiVersion: v1
kind: List
items:
- {apiVersion: v1, kind: ServiceAccount, metadata: {name: shop}}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: farewell
  annotations: {helm.sh/hook: "pre-rollback,pre-delete"}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: greeting
  annotations: {helm.sh/hook: post-install}
""",
}


@pytest.mark.parametrize("kind", ["Secret", "ConfigMap"])
def test_a_release_that_helm_wrote(cluster, kind):
    for name, text in CHART.items():
        Path("shop", name).parent.mkdir(parents=True, exist_ok=True)
        Path("shop", name).write_text(text)

    def helm(*arguments):
        cluster.run("env", f"HELM_DRIVER={kind.lower()}", "helm", "-n", "records", *arguments)
        get = ("kubectl", "get", "-n", "records", kind, "sh.helm.release.v1.web.v1", "-ojson")
        return decode_release(json.loads(cluster.run(*get).stdout), kind)

    release = helm("install", "web", "./shop", "--create-namespace", "--set", "password=hunter3")
    assert (str(release), release.revision, release.status) == ("records/web", 1, "deployed")
    assert (release.chart, release.delete_hooks) == ("shop-1.2.3", ("farewell",))
    crd = ("apiextensions.k8s.io/v1", "CustomResourceDefinition", "widgets.records.example.com")
    assert set(release.objects) == {
        ReleaseObject("v1", "Secret", "login", "records", kept=True),
        ReleaseObject("v1", "ServiceAccount", "shop"),
        ReleaseObject(*crd, kept=True, from_crds_folder=True),
    }
    assert "hunter" not in repr(release)

    removed = helm("uninstall", "web", "--keep-history")
    assert removed.status == "uninstalled"
    assert removed.changed > release.changed


def revision(**fields):
    usual = {"name": "web", "namespace": "shop", "version": 2, "info": {"status": "failed"}}
    return json.dumps(usual | fields).encode()
