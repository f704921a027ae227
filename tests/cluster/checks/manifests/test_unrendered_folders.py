"""Folders that Kustomize or Helm must render, and what Helm prints around its manifests."""

import re

import pytest

from kdoctor.files.manifests import read_manifests
from kdoctor.model.errors import KdoctorError
from tests.unit.files.test_unrendered import CHART, PATCH, config_map, read, write

OLD = "apiVersion: batch/v1beta1\nkind: CronJob\nmetadata: {name: old}\n"


def test_a_named_kustomization_is_rendered_and_one_further_down_is_unread(cluster, kdoctor):
    write({"base/kustomization.yaml": "resources: [old.yaml]", "base/old.yaml": OLD})
    write({"prod/kustomization.yaml": "resources: [../base, a.yaml]\nnamespace: default"})
    write({"prod/a.yaml": config_map("a", "  namespace: replaced\n"), "prod/patch.yaml": PATCH})
    (fault,) = kdoctor.json("check", "manifests", "-f", "prod", PATH=str(cluster.bin)).alarms
    assert (fault["object"]["name"], fault["location"]["file"]) == ("old", "base/old.yaml")
    minor = cluster.api.request("GET", "/version")["minor"]
    for words in (["manifests"], ["upgrade", "--target-version", f"1.{minor}"]):
        found = kdoctor.json("check", *words, "-f", "prod", PATH="/with-no-kubectl")
        (gap,) = found.report["unread"]
        assert (found.code, found.alarms, gap["resource"]) == (3, [], "prod")
        assert "kubectl kustomize prod | kdoctor check -f -" in gap["message"]
    assert kdoctor.json("check", "manifests", "-f", ".").finding(name="old")["severity"] == "error"


def test_what_helm_prints_around_its_manifests(cluster, kdoctor):
    hook = config_map("hook", "  annotations: {helm.sh/hook: pre-install}\n")
    write({"shop/Chart.yaml": CHART, "shop/values.yaml": "kind: Pod\nHOOKS: {a: b}\nNOTES: x\n"})
    write({"shop/templates/hook.yaml": hook, "shop/templates/NOTES.txt": f"1. a: b:\n---\n{OLD}"})
    write({"shop/templates/a.yaml": config_map("a", "data:\n  k: |\n    NOTES:\n")})

    def helm(*words):
        return cluster.run("helm", *words, "-n", "store").stdout

    printed = [helm("install", "web", "./shop", "--dry-run", *more) for more in ([], ["--debug"])]
    missing = kdoctor.json("check", "manifests", "-f", "-", stdin=printed[0]).finding(name="a")
    assert "needs the namespace store" in missing["message"]
    assert not cluster.api.find("/api/v1/namespaces/store")
    write({"installed.txt": helm("install", "web", "./shop", "--create-namespace")})
    with pytest.raises(KdoctorError, match="holds no manifests"):
        read("installed.txt")
    printed += [helm("upgrade", "web", "./shop", "--dry-run"), helm("get", "all", "web")]
    for text in (*printed, "".join(printed), f"{config_map('first')}{printed[0]}"):
        write({"out.txt": text})
        found = read_manifests(["out.txt"]).manifests
        starts = re.finditer("apiVersion: v1\nkind: ConfigMap", text)
        lines = [text.count("\n", 0, start.start()) + 1 for start in starts]
        assert [each.location.line for each in found] == lines
        assert (found[-2].name, found[-1].body["data"]) == ("hook", {"k": "NOTES:\n"})
