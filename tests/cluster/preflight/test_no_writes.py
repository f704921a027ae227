"""The API server's audit log shows that no form of the command persists anything."""

import json
from pathlib import Path

import pytest

from tests.conformance.sources import write
from tests.conftest import Cli
from tests.lab import charts, objects
from tests.lab.control_plane import ControlPlane
from tests.lab.tools import tools_dir
from tests.lab.waiting import until

pytestmark = pytest.mark.cluster

POLICY = {
    "apiVersion": "audit.k8s.io/v1",
    "kind": "Policy",
    "rules": [{"level": "Metadata", "users": ["limited"]}],
}
DEPLOYING = """--create-namespace --take-ownership --atomic --wait --wait-for-jobs
    --dependency-update --description=x --labels=a=b --set=a=b --timeout=1s --debug --hide-secret"""
COMMANDS = [
    *(
        f"{tools_dir(helm=major) / 'helm'} {words}"
        for major in "34"
        for words in (
            f"install fresh new -n fresh --dry-run=none --replace {DEPLOYING}",
            f"upgrade -i acme new -n ops --dry-run=false --history-max=1 --force {DEPLOYING}",
            "uninstall acme -n ops --dry-run=false --keep-history --cascade=foreground --wait",
        )
    ),
    "kubectl apply -Rf deploy -n ops --dry-run=none --prune --all --record --wait",
    "kubectl apply -k kustomized -n ops --server-side --force-conflicts --prune --applyset=set",
    "kubectl apply -f deploy -n ops --force --grace-period=0",
    "kubectl delete -k kustomized -n ops --dry-run=none --force --now",
    "kubectl delete all,pvc,cm,secret --all -n ops",
]
# Written by us, to see which subcommands are started.
LOGGING = '#!/bin/sh\necho "$1" >> "$STARTED"\nexec {} "$@"\n'


def test_no_form_of_the_command_writes(tmp_path, monkeypatch):
    (tmp_path / "policy.json").write_text(json.dumps(POLICY))
    log, started = tmp_path / "audit.log", tmp_path / "started"
    flags = [f"--audit-policy-file={tmp_path}/policy.json", f"--audit-log-path={log}"]
    for folder in ("plane", "work", "bin"):
        (tmp_path / folder).mkdir()
    with ControlPlane(tmp_path / "plane", flags=flags) as cluster:
        monkeypatch.chdir("work")
        cluster.run(
            "kubectl",
            "create",
            "clusterrolebinding",
            "all",
            "--clusterrole=cluster-admin",
            "--user=limited",
        )
        hook = objects.config_map(
            "hook", metadata=charts.hook("pre-install,pre-upgrade,pre-delete")
        )
        charts.install(cluster, charts.chart(objects.claim("data"), hook))
        charts.chart(objects.widget("a"), hook, crds=[objects.crd()]).rename("new")
        write(Path("deploy/a.yaml"), objects.config_map("a"), objects.namespace("other"))
        write(Path("kustomized/kustomization.yaml"), {"configMapGenerator": [{"name": "k"}]})
        kubeconfig = cluster.write_kubeconfig("limited", cluster.tokens["limited"])
        variables = {
            "KUBECONFIG": str(kubeconfig),
            "STARTED": str(started),
            "KUBECTL_APPLYSET": "true",
        }
        kdoctor = Cli(cluster.environment | variables)
        files = {each: each.read_bytes() for each in Path().rglob("*") if each.is_file()}
        for program, *words in map(str.split, COMMANDS):
            wrapper = tmp_path / "bin" / Path(program).name
            wrapper.write_text(LOGGING.format(cluster.bin / program))
            wrapper.chmod(0o755)
            result = kdoctor("preflight", wrapper, *words)
            assert result.code in (0, 1), (words, result.text)
        for flag in ("--output-dir=out", "--validate", "--show-only=x"):
            assert kdoctor("preflight", "helm", "install", "a", "new", flag).code == 2
        assert {each: each.read_bytes() for each in Path().rglob("*") if each.is_file()} == files
        cluster.run("kubectl", "--kubeconfig", kubeconfig, "create", "configmap", "last")
        until(lambda: "fieldManager=kubectl-create" in log.read_text(), "the log to catch up")

    events = [json.loads(each) for each in log.read_text().splitlines()]
    writes = [each["requestURI"] for each in events if each["verb"] not in ("get", "list")]
    real = {each for each in writes if "dryRun=All" not in each}
    assert len(writes) > len(COMMANDS)
    assert {each.partition("&")[0] for each in real} == {
        "/api/v1/namespaces/default/configmaps?fieldManager=kubectl-create"  # the test's own
    }
    assert {"helm", "kubectl", "kdoctor"} <= {e["userAgent"].split("/")[0].lower() for e in events}
    reading = {"version", "help", "history", "get", "template", "show", "dependency", "kustomize"}
    assert set(started.read_text().split()) <= reading
