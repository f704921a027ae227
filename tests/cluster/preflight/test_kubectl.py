"""Each prediction is held against what the real command then does."""

from pathlib import Path

import pytest

from kdoctor.model.errors import KdoctorError
from tests.conformance.sources import serving, write
from tests.lab import objects, scenes
from tests.lab.charts import as_yaml
from tests.lab.proposals import change_by

WEB = {"labels": {"app": "web"}}


def alarms(result):
    return sorted((each["code"], each["object"]["name"]) for each in result.alarms)


def test_it_reads_the_files_that_kubectl_reads(cluster):
    for name in ("a.yaml", ".hidden.yml", "values.yaml", "b.txt", "deep/c.yaml"):
        own = objects.config_map(Path(name).stem.strip("."), metadata=WEB if "c." in name else None)
        write(Path("deploy", name), own)
    write(Path("k/kustomization.yaml"), {"configMapGenerator": [{"name": "k"}]})
    with serving("deploy") as url:
        for flags in (
            ["-f", "deploy"],
            ["-Rf", "deploy", "-l", "app in (web)"],
            ["-f", f"deploy/v*.yaml,{url}/b.txt"],
            ["-k", "k"],
        ):
            change = change_by(cluster.environment, "kubectl", "apply", *flags)
            real = cluster.run("kubectl", "apply", *flags, "-o", "name").stdout.split()
            assert [f"configmap/{each.name}" for each in change.manifests] == real


def test_conflicts_forcing_and_other_refusals(cluster, api, before):
    theirs = as_yaml(objects.config_map("default/shared", data={"a": "theirs"}))
    cluster.run("kubectl", "apply", "--server-side", "--field-manager=them", "-f-", stdin=theirs)
    mine = theirs.replace("theirs", "mine")
    words = "kubectl", "apply", "--server-side", "-f", "-"
    assert alarms(before(*words, stdin=mine)) == [("manifest-conflict", "shared")]
    assert "conflict" in cluster.run(*words, stdin=mine, check=False).stderr
    assert before(*words, "--field-manager=them", stdin=mine).code == 0
    cluster.run(*words, "--field-manager=them", stdin=mine)

    unnamed = objects.config_map("x") | {"metadata": {"generateName": "x-"}}
    write(Path("bad.yaml"), objects.config_map("default/elsewhere"), unnamed)
    words = "kubectl", "apply", "-f", "bad.yaml", "-n", "kube-public"
    refusals = change_by(cluster.environment, *words).preflight.refusals
    real = cluster.run(*words, check=False).stderr
    assert [each.quote in real for each in refusals] == [True, True]


def test_a_crd_or_a_namespace_that_comes_too_late(cluster, before):
    early, late = objects.config_map("shop/early"), objects.config_map("shop/late")
    custom = objects.crd(), objects.widget("default/a")
    write(Path("all.yaml"), *custom, early, objects.namespace("shop"), late)
    # With a cache that still has the kind from an earlier test, kubectl may get through.
    words = "kubectl", "apply", "-f", "all.yaml", "--cache-dir=cache"
    assert [name for _, name in alarms(before(*words))] == ["a", "early"]
    real = cluster.run(*words, check=False)
    assert "ensure CRDs are installed first" in real.stderr
    assert ('"shop" not found' in real.stderr, "configmap/late" in real.stdout) == (True, True)


@pytest.mark.parametrize(
    "how",
    [
        ["-l", "app=web", "--prune-allowlist=core/v1/persistentvolumeclaim"],
        ["--applyset", "web", "--server-side"],
    ],
)
def test_pruning(cluster, api, before, how):
    settings, data = (
        objects.config_map("settings", metadata=WEB),
        objects.claim("data", metadata=WEB),
    )
    bystander = api.create(objects.claim("default/by-hand", metadata=WEB))
    words = "kubectl", "apply", "-n", "default", "-f", "-", "--prune", *how
    real = "env", "KUBECTL_APPLYSET=true", *words
    cluster.run(*real, stdin=as_yaml(settings, data))
    found = before(*words, stdin=as_yaml(settings), KUBECTL_APPLYSET="true")
    assert (found.code, [name for _, name in alarms(found)]) == (1, ["data"])
    cluster.run(*real, stdin=as_yaml(settings))
    api.wait_gone(objects.claim("default/data"))
    assert not api.get(bystander)["metadata"].get("deletionTimestamp")


def test_commands_that_kubectl_refuses_too(cluster):
    write(Path("x"), objects.config_map("a"))
    for words in (
        "apply -f x --force-conflicts",
        "apply -f x --prune",
        "apply -f x --prune --all --server-side",
        "apply -f x --prune --all --prune-allowlist=apps/v1/Gizmo",
        "apply -f x -k y",
        "delete configmaps",
        "delete configmaps a -l b",
        "delete gizmos a",
        "delete gizmos --all",
        "delete configmap a -A",
    ):
        with pytest.raises(KdoctorError):
            change_by(cluster.environment, "kubectl", *words.split())
        assert cluster.run("kubectl", *words.split(), check=False).returncode == 1


def test_delete_selects_what_kubectl_selects(cluster, api):
    scenes.ensure_namespace(api, "ops")
    write(Path("a.yaml"), objects.config_map("a"))
    for words in (
        "cm,svc a -n ops",
        "cm/a services.v1./a",
        "-f a.yaml -n ops",
        "all,cm -A -l app=web",
        "cm --all -n ops",
    ):
        for home in ("default", "ops"):
            for each in (
                objects.config_map(f"{home}/a", metadata=WEB),
                objects.service(f"{home}/a"),
            ):
                if not api.get(each):
                    api.create(each)
        command = "kubectl", "delete", *words.split()
        predicted = change_by(cluster.environment, *command).preflight.deleting.objects
        types = ["/api/v1/configmaps", "/api/v1/services"]
        there = api.inventory(types)
        cluster.run(*command)
        paths = {
            f"/api/v1/namespaces/{ns}/{kind.lower()}s/{name}" for _, kind, ns, name in predicted
        }
        assert paths == there.keys() - api.inventory(types).keys(), words


def test_delete_with_the_read_only_role(cluster, api, before, with_role):
    scenes.ensure_namespace(api, "shop")
    data = api.create(objects.claim("shop/data"))
    with_role()
    words = "kubectl", "delete", "ns", "shop", "typo"
    target = "--server", cluster.server, "--cluster", "lab", "--user", "lab"
    found = before(*words, *target, "--token", cluster.tokens["limited"])
    assert found.finding(code="uninstall-order")["message"].startswith("Deleting ")
    # What it suggests goes to the same server, so every command has these flags.
    assert before.cli("check", "crds", *target).code == 0
    assert before.cli("check", "crds", "--cluster", "typo").code == 2
    assert ("command-refused", "typo") in alarms(found)
    assert "shop/data" in str(found.finding(name="shop", severity="error"))
    assert "do not run the command" in found.text
    assert (found.report["unread"], cluster.tokens["limited"] in found.text) == ([], False)
    assert "not found" in cluster.run(*words, "--wait=false", check=False).stderr
    api.wait_gone(data)
