"""The API server's audit log shows that no form of the command persists anything."""

import json
from pathlib import Path

import pytest

from tests.conformance.sources import serving, write
from tests.conftest import Cli
from tests.lab import charts, objects
from tests.lab.control_plane import ControlPlane
from tests.lab.tools import tools_dir
from tests.lab.waiting import until
from tests.unit.tools.test_command_lines import GRAMMARS, real_flags

pytestmark = pytest.mark.cluster

POLICY = {
    "apiVersion": "audit.k8s.io/v1",
    "kind": "Policy",
    "rules": [{"level": "Metadata", "users": ["limited"]}],
}
# Each with Helm's major version. It also gets every flag of the program's help that is not APART.
COMMANDS = [
    ("3", "helm install new --generate-name --post-renderer=cat --force"),
    ("4", "helm install new --name-template=fresh --force-conflicts --no-hooks --skip-crds"),
    ("3", "helm upgrade acme acme --repo={url} --reuse-values --reset-values --force"),
    ("4", "helm upgrade acme new --force-replace --server-side=false"),
    ("3", "helm uninstall acme"),
    ("4", "helm uninstall acme --no-hooks"),
    ("4", "kubectl apply -Rf deploy --prune --all --prune-allowlist=core/v1/ConfigMap"),
    ("4", "kubectl apply -k kustomized --server-side --force-conflicts --prune --applyset=set"),
    ("4", "kubectl apply -f deploy --force --selector=!a"),
    ("4", "kubectl delete -k kustomized --force"),
    ("4", "kubectl delete all,pvc,cm --all --all-namespaces"),
    ("4", "kubectl delete secrets --selector=!a --field-selector=type!=a"),
    ("4", "kubectl drain worker --force"),
    ("4", "kubectl drain --selector=!a --disable-eviction"),
]
APART = """--generate-name --name-template --post-renderer --force --force-conflicts --force-replace
    --server-side --no-hooks --skip-crds --repo --reuse-values --reset-values --filename --recursive
    --kustomize --prune --all --prune-allowlist --applyset --selector --field-selector
    --all-namespaces --disable-eviction"""
# Any other switch is turned on, and any other flag gets an empty value.
VALUES = """--dry-run=none --namespace=ops --timeout=1s --cascade=foreground --burst-limit=100
    --qps=50 --values=values.yaml --set=a=b --set-string=b=c --set-json=c=1 --set-literal=d=e
    --set-file=e=values.yaml --labels=a=b --version=1.0.0 --verify=false --as=limited
    --as-group=system:masters --kube-as-user=limited --kube-as-group=system:masters
    --repository-cache=../cache --content-cache=../cache --repository-config=../repositories.yaml
    --registry-config=../registries.json --post-renderer-args=-u --grace-period=1
    --skip-wait-for-delete-timeout=1"""
# Written by us, to see what is started.
LOGGING = '#!/bin/sh\necho "$@" >> "$STARTED"\nexec {} "$@"\n'


def other_flags(program, major, subcommand):
    table = {each.name: each for each in GRAMMARS[program].subcommands[subcommand]}
    values = {each.partition("=")[0]: each for each in VALUES.split()}
    for name, _, takes_value in real_flags(program, major, subcommand):
        if name not in APART.split() and table[name].treatment != "refused":
            yield values.get(name, f"{name}=" if takes_value else name)


def occupy_a_node(api):
    """With a pod whose eviction, deletion and replacement are all tried."""
    api.create(objects.manifest("v1", "Node", "worker"))
    owner = api.create(objects.deployment("default/web", kind="ReplicaSet"))
    pod = objects.pod("default/web-1", {"nodeName": "worker"}, owners=[owner])
    pod["metadata"]["ownerReferences"][0]["controller"] = True
    api.create(pod)
    rules = [""], ["pods", "pods/eviction"], ["CREATE", "DELETE"]
    nobody = {"objectSelector": {"matchLabels": {"a": "b"}}, "failurePolicy": "Ignore"}
    hook = objects.webhook("a.acme.io", objects.client_config("default/none"), *rules, **nobody)
    api.create(objects.webhook_configuration("acme", hook))


def files():
    return {each: each.read_bytes() for each in Path().rglob("*") if each.is_file()}


def test_no_form_of_the_command_writes(tmp_path, monkeypatch):
    (tmp_path / "policy.json").write_text(json.dumps(POLICY))
    log, started = tmp_path / "audit.log", tmp_path / "started"
    flags = [f"--audit-policy-file={tmp_path}/policy.json", f"--audit-log-path={log}"]
    for folder in ("plane", "work", "bin"):
        (tmp_path / folder).mkdir()
    monkeypatch.chdir("work")
    with ControlPlane(tmp_path / "plane", flags=flags) as cluster, serving(Path.cwd()) as url:
        binding = "clusterrolebinding", "all", "--clusterrole=cluster-admin", "--user=limited"
        cluster.run("kubectl", "create", *binding)
        occupy_a_node(cluster.api)
        events = charts.hook("pre-install,pre-upgrade,pre-delete")
        hook = objects.config_map("hook", metadata=events)
        charts.install(cluster, charts.chart(objects.claim("data"), hook))
        new = charts.chart(objects.widget("a"), hook, crds=[objects.crd()]).rename("new")
        cluster.run("helm", "package", new)
        cluster.run("helm", "repo", "index", ".")
        charts.chart(objects.config_map("b"), name="part").rename("part")
        needs = "dependencies: [{name: part, version: 1.0.0, repository: 'file://../part'}]"
        (new / "Chart.yaml").write_text((new / "Chart.yaml").read_text() + needs)
        write(Path("values.yaml"), {"z": "y"})
        write(Path("deploy/a.yaml"), objects.config_map("a"), objects.namespace("other"))
        write(Path("kustomized/kustomization.yaml"), {"configMapGenerator": [{"name": "k"}]})
        kubeconfig = cluster.write_kubeconfig("../work/kubeconfig", cluster.tokens["limited"])
        variables = {"KUBECONFIG": kubeconfig, "STARTED": started, "KUBECTL_APPLYSET": "true"}
        kdoctor = Cli(cluster.environment | {name: str(each) for name, each in variables.items()})
        untouched, given = files(), set()
        for major, command in COMMANDS:
            program, *words = command.format(url=url).split()
            wrapper = tmp_path / "bin" / program
            wrapper.write_text(LOGGING.format(tools_dir(helm=major) / program))
            wrapper.chmod(0o755)
            result = kdoctor("preflight", wrapper, *words, *other_flags(program, major, words[0]))
            assert result.code in (0, 1), (command, result.text)
            assert "fails to render" not in result.text, command
            given |= {each.partition("=")[0] for each in words}
        assert set(APART.split()) - given == {"--filename", "--recursive", "--kustomize"}  # short
        assert kdoctor("preflight", "helm", "install", "a", "new", "--output-dir=out").code == 2
        assert files() == untouched
        cluster.run("kubectl", "--kubeconfig", kubeconfig, "create", "configmap", "last")
        until(lambda: "fieldManager=kubectl-create" in log.read_text(), "the log to catch up")

    events = [json.loads(each) for each in log.read_text().splitlines()]
    writes = [each["requestURI"] for each in events if each["verb"] not in ("get", "list")]
    real = {each for each in writes if "dryRun=All" not in each}
    assert len(writes) > len(COMMANDS)
    tried = {each.partition("?")[0].rpartition("default/")[2] for each in writes}
    assert {"pods", "pods/web-1/eviction", "pods/web-1"} <= tried
    assert {each.partition("&")[0] for each in real} == {
        "/api/v1/namespaces/default/configmaps?fieldManager=kubectl-create"  # the test's own
    }
    assert {"helm", "kubectl", "kdoctor"} <= {e["userAgent"].split("/")[0].lower() for e in events}
    reading = "version help history get template show pull dependency kustomize"
    assert {each.split()[0] for each in started.read_text().splitlines()} == set(reading.split())
