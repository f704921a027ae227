"""A rehearsal says of a manifest what a real server says, and keeps it to itself."""

import ssl
import stat
from base64 import b64encode
from pathlib import Path

import pytest
import urllib3

from kdoctor.kube.rehearsal.server import throwaway
from tests.cluster.checks.manifests.test_rehearsal import with_binaries
from tests.lab import objects
from tests.lab.charts import as_yaml
from tests.lab.objects import config_map, manifest
from tests.lab.tools import tools_dir

VALUE = "plum-cake-with-marzipan"
OFFLINE = ("check", "--offline", "--rehearse", "-f", "-")
DOCKER = "kubernetes.io/dockerconfigjson"
OWNER = {"apiVersion": "v1", "kind": "ConfigMap", "name": "owner"}
EXPORTED = {
    "uid": "6a1f0c1e-0000-4000-8000-000000000000",
    "resourceVersion": "12",
    "generation": 3,
    "creationTimestamp": "2024-01-01T00:00:00Z",
    "selfLink": "/api/v1/x",
}


def secret(name, **fields):
    return manifest("v1", "Secret", name, **fields)


def service(name, **spec):
    return manifest("v1", "Service", name, spec={"ports": [{"port": 80}], **spec})


def crd(plural, **metadata):
    names = {"plural": plural, "kind": plural.title()}
    schema = {"openAPIV3Schema": objects.schema(size={"type": "integer"})}
    version = {"name": "v1", "served": True, "storage": True, "schema": schema}
    spec = {"group": "acme.io", "scope": "Namespaced", "names": names, "versions": [version]}
    kind = "apiextensions.k8s.io/v1", "CustomResourceDefinition"
    return manifest(*kind, f"{plural}.acme.io", metadata=metadata, spec=spec)


BROKEN = [
    secret("number", stringData={"password": VALUE, "port": 5432}),
    secret("list", stringData=[VALUE]),
    secret("not-base64", data={"a": f"{VALUE}!"}),
    secret("unpadded", data={"a": "YQ"}),
    secret("spaced", data={"a": "YW Jj"}),
    secret("docker", type=DOCKER, stringData={".dockerconfigjson": f'{{"auths": "{VALUE}"'}),
    secret("ssh", type="kubernetes.io/ssh-auth", stringData={"ssh-privatekey": ""}),
    secret("large", stringData={"a": "x" * 600_000, "b": "y" * 600_000}),
    secret("annotated", metadata={"annotations": {"a": True}}, stringData={"a": VALUE}),
    secret(
        "token",
        type="kubernetes.io/service-account-token",
        metadata={"annotations": {"kubernetes.io/service-account.name": ""}},
    ),
    config_map("lables", metadata={"lables": {"a": "b"}}),
    config_map("empty-typo", imutable=False),
    config_map("finalizer", finalizers=["not a name"]),
    config_map("both-finalizers", finalizers=["orphan", "foregroundDeletion"]),
    config_map("owner", metadata={"ownerReferences": [OWNER]}),
    config_map("time", metadata={"creationTimestamp": "yesterday"}),
    config_map("Not_A_Namespace/homeless"),
    manifest("v1", "Namespace", "typo", metadata={"lables": {"a": "b"}}),
    manifest("v1", "Namespace", "kube-public", metadata={"lables": {"a": "b"}}),
    crd("typos", lables={"a": "b"}),
    service("address", clusterIP="10.0.0.300"),
    service("addresses", clusterIP="10.0.0.3", clusterIPs=["10.0.0.4"]),
    service("family", ipFamilies=["IPv5"]),
    service("policy", ipFamilyPolicy="Dual"),
    service("external", type="ExternalName", externalName="acme.io", clusterIP="10.0.0.3"),
    service("elsewhere-and-broken", clusterIP="10.0.0.3", sessionAffinity="Sticky"),
    service("status") | {"status": {"loadBalancer": "none"}},
    service("status-typo") | {"status": {"loadBalancr": {}}},
]
VALID = [
    secret("plain", stringData={"port": "5432", "password": VALUE}, data={"a": "YQ=="}),
    secret("wrapped", data={"a": "YWJj\nYWJj\n", "b": ""}),
    secret("registry", type=DOCKER, stringData={".dockerconfigjson": '{"auths": {}}'}),
    config_map("exported", metadata=EXPORTED, finalizers=["acme.io/cleanup"]),
    config_map("owned", metadata={"ownerReferences": [OWNER | {"uid": EXPORTED["uid"]}]}),
    manifest("v1", "Namespace", "default", metadata={"labels": {"a": "b"}}),
    objects.cluster_role("default/placed"),
    crd("exports", **EXPORTED) | {"status": {"storedVersions": [], "conditions": None}},
    service("headless", clusterIP="None"),
    service("either", ipFamilyPolicy="PreferDualStack"),
    service("node", type="NodePort", ports=[{"port": 80, "nodePort": 30080}]),
    service("balanced") | {"status": {"loadBalancer": {"ingress": [{"ip": "192.0.2.1"}]}}},
]
UP_TO_THE_CLUSTER = [
    service("dns", clusterIP="10.96.0.10"),
    service("six", ipFamilies=["IPv6"]),
    service("dual", ipFamilyPolicy="RequireDualStack"),
    service("low", type="NodePort", ports=[{"port": 80, "nodePort": 80}]),
]


def names(manifests):
    return {each["metadata"]["name"] for each in manifests}


def test_its_verdict_is_that_of_a_real_server(cluster, offline):
    def is_refused(body):
        create = "kubectl", "create", "--dry-run=server", "-f", "-"
        done = cluster.run(*create, stdin=as_yaml(body), check=False)
        return done.returncode and "AlreadyExists" not in done.stderr

    everything = [*BROKEN, *VALID]
    assert names(filter(is_refused, everything)) == names(BROKEN)
    found = with_binaries(offline, cluster.bin).json(*OFFLINE, stdin=as_yaml(*everything))
    assert {each["object"]["name"] for each in found.findings(severity="error")} == names(BROKEN)
    assert (found.code, found.report["passed"]) == (1, [])
    assert "plum-cake" not in found.out and b64encode(b"plum-cake").decode() not in found.out


@pytest.mark.cluster
def test_passed_counts_only_what_was_tested(offline):
    custom = manifest("acme.io/v1", "Exports", "a", spec={"size": 1})
    text = as_yaml(*VALID, custom, *UP_TO_THE_CLUSTER)
    found = with_binaries(offline, tools_dir()).json(*OFFLINE, stdin=text)
    assert (found.code, found.alarms) == (0, [])
    assert {each["object"]["name"] for each in found.report["untested"]} == names(UP_TO_THE_CLUSTER)
    assert found.report["passed"][0].endswith(f"accepts {len(VALID) + 1} manifests.")


@pytest.mark.cluster
def test_a_pod_meets_the_security_level_of_the_namespace_that_it_goes_to(offline):
    level = {"labels": {"pod-security.kubernetes.io/enforce": "restricted"}}
    spec = {"containers": [{"name": "main", "image": "app"}]}
    text = as_yaml(
        *(manifest("v1", "Namespace", name, metadata=level) for name in ("shop", "kube-public")),
        *(manifest("v1", "Pod", path, spec=spec) for path in ("a", "kube-public/b", "default/c")),
    )
    found = with_binaries(offline, tools_dir()).json(*OFFLINE, "-n", "shop", stdin=text)
    assert {each["object"]["name"] for each in found.findings(severity="error")} == {"a", "b"}


def listening_ports(process):
    sockets = {each.resolve().name for each in Path(f"/proc/{process.pid}/fd").iterdir()}
    tables = (file.read_text() for file in Path("/proc/net").glob("tcp*"))
    rows = [line.split() for table in tables for line in table.splitlines()[1:]]
    own = (row for row in rows if row[3] == "0A" and f"socket:[{row[9]}]" in sockets)
    return [int(row[1].partition(":")[2], 16) for row in own]


@pytest.mark.cluster
@pytest.mark.parametrize("version", ["1.17", None])
def test_only_this_run_can_reach_the_servers(version, monkeypatch, tmp_path):
    (long := tmp_path / ("x" * 150)).mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(long))
    with throwaway(tools_dir(version)) as (servers, client):
        ports = {name: listening_ports(each) for name, each in servers.processes.items()}
        assert ports == {"etcd": [], "kube-apiserver": [servers.port]}
        files = [servers.folder, *servers.folder.iterdir()]
        assert [each.name for each in files if stat.S_IMODE(each.stat().st_mode) & 0o077] == []

        trust = ssl.create_default_context(cafile=servers.folder / "apiserver.crt")
        trust.verify_flags &= ~ssl.VERIFY_X509_STRICT
        stranger = urllib3.PoolManager(ssl_context=trust)
        assert stranger.request("GET", f"{servers.url}/version").status == 401
        token = client.login.session()[1].authorization.removeprefix("Bearer ")
        assert not [each for each in servers.processes.values() if token in str(each.args)]
