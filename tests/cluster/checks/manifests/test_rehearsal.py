"""`--rehearse`, with two real versions of Kubernetes where it takes two."""

import json
import select
import signal
import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest
import yaml

from kdoctor.kube.rehearsal.binaries import binaries_for
from kdoctor.model.errors import KdoctorError
from tests.conftest import KDOCTOR, ROOT, Cli
from tests.lab import charts, objects, scenes
from tests.lab.charts import as_yaml
from tests.lab.control_plane import ControlPlane
from tests.lab.tools import tools_dir
from tests.lab.waiting import until

EXAMPLE = ROOT / "examples/rehearsal.yaml"
REHEARSE = ("check", "manifests", "--rehearse", "-f", "-")


def with_binaries(cli, binaries):
    Path("tmp").mkdir(exist_ok=True)
    more = {"KUBEBUILDER_ASSETS": str(binaries), "TMPDIR": str(Path("tmp").resolve())}
    return Cli(cli.environment | more)


def put_in_cache(version):
    """Where an earlier download would be; HOME is the test's folder."""
    Path(".cache/kdoctor").mkdir(parents=True)
    Path(f".cache/kdoctor/kubernetes-{version}").symlink_to(tools_dir(version).parent)


@contextmanager
def cluster_at(version, offline, *flags):
    (folder := Path(f"cluster-{version}").resolve()).mkdir()
    with ControlPlane(folder, version, flags) as plane:
        yield plane, Cli(offline.environment | {"KUBECONFIG": str(plane.kubeconfig)})


def processes_in(folder):
    found = []
    for file in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            found += [file.parent.name] * (str(folder.resolve()).encode() in file.read_bytes())
        except OSError:
            continue
    return found


@pytest.mark.lengthy
@pytest.mark.cluster
def test_a_crd_that_1_17_accepts_and_1_18_refuses(offline):
    item = {"type": "object", "properties": {"protocol": {"type": "string"}}}
    ports = {
        "type": "array",
        "x-kubernetes-list-type": "map",
        "x-kubernetes-list-map-keys": ["protocol"],
        "items": item,
    }
    crd = objects.crd(schema=objects.schema(ports=ports))
    words = "check", "upgrade", "--rehearse", "--target-version", "1.18"
    with cluster_at("1.17", offline) as (old, cli):
        cli = with_binaries(cli, tools_dir("1.18"))
        new = cli.json(*words, "-f", "-", stdin=as_yaml(crd)).finding(severity="error")
        assert "must have a default or be a required property" in new["evidence"][0]
        assert "not compared with 1.17" in new["evidence"][1]

        old.api.create(crd)
        put_in_cache("1.17")
        live = cli.json(*words).finding(code="rehearsal-refused", severity="warning")
        assert "1.17, which the cluster runs, accepts it" in live["evidence"]
    with cluster_at("1.18", offline) as (upgraded, _):
        assert (
            "must have a default"
            in upgraded.run("kubectl", "create", "-f", "-", stdin=as_yaml(crd), check=False).stderr
        )


@pytest.mark.lengthy
@pytest.mark.cluster
def test_from_1_25_to_1_29(offline):
    alpha = (
        "--runtime-config=networking.k8s.io/v1alpha1=true",
        "--feature-gates=MultiCIDRRangeAllocator=true",
    )
    typo = objects.config_map("typo", dta={"a": "b"})
    chart = charts.chart(*yaml.safe_load_all(EXAMPLE.read_text()), typo)
    words = "check", "upgrade", "--target-version", "1.29"
    with cluster_at("1.25", offline, *alpha) as (old, cli):
        helm = tools_dir(helm="3") / "helm"
        old.run(helm, "install", "acme", chart, "--disable-openapi-validation")
        put_in_cache("1.25")
        found = with_binaries(cli, tools_dir("1.29")).json(*words, "--rehearse")
        assert {(each["code"], each["object"]["name"]) for each in found.alarms} == {
            ("rehearsal-refused", "nightly"),
            ("rehearsal-warning", "archive"),
            ("removed-volume-type", "archive"),
        }, "neither the typo, which 1.25 drops too, nor kdoctor's own calls"
        assert "CRON_TZ" in found.finding(name="nightly")["evidence"][0]
        assert "glusterfs" in found.finding(code="rehearsal-warning")["message"]

        old.api.request("GET", "/apis/autoscaling/v2beta2/horizontalpodautoscalers")
        spec = {"perNodeHostBits": 8, "ipv4": "10.0.0.0/8"}
        old.api.create(
            objects.manifest("networking.k8s.io/v1alpha1", "ClusterCIDR", "pods", spec=spec)
        )
        assert {
            (each["code"], each["details"].get("apiVersion")) for each in cli.json(*words).alarms
        } == {
            ("removed-api-called", "autoscaling/v2beta2"),
            ("removed-api-has-objects", "networking.k8s.io/v1alpha1"),
            ("removed-api-in-use", "networking.k8s.io/v1alpha1"),
            ("removed-volume-type", None),
        }
    with cluster_at("1.29", offline) as (upgraded, _):
        said = upgraded.run("kubectl", "create", "-f", EXAMPLE, check=False).stderr
        assert "CRON_TZ" in said and "glusterfs" in said


@pytest.mark.cluster
def test_with_no_cluster(offline):
    cli = with_binaries(offline, tools_dir("1.29"))
    found = cli.json("check", "--offline", "--rehearse", "--target-version", "1.29", "-f", EXAMPLE)
    assert [(each["severity"], each["object"]["name"]) for each in found.alarms] == [
        ("error", "nightly"),
        ("warning", "archive"),  # the server's own warning
        ("warning", "archive"),  # and the removed volume type
    ]
    assert (list(Path("tmp").iterdir()), processes_in(Path("tmp"))) == ([], [])


def test_cel_rules_are_tried_on_live_objects(cluster, api, kdoctor):
    scenes.install_crd(api, schema=objects.schema(size={"type": "integer"}))
    for name, size in (("small", 1), ("large", 73914628)):
        api.create(objects.widget(f"default/{name}", spec={"size": size}))
    rule = {
        "type": "integer",
        "x-kubernetes-validations": [{"rule": "self < 5", "message": "too big"}],
    }
    new = objects.crd(schema=objects.schema(size=rule))
    found = with_binaries(kdoctor, cluster.bin).json(*REHEARSE, stdin=as_yaml(new))
    refused = found.finding(code="manifest-rehearsal-refused")
    assert (refused["details"]["objects"], found.report["untested"]) == (
        ["Widget default/large"],
        [],
    )

    assert "too big" in refused["evidence"][0] and "73914628" not in found.out

    api.patch(new, {"spec": new["spec"]})
    again = as_yaml(objects.widget("default/again", spec={"size": 9}))
    create = "kubectl", "create", "--dry-run=server", "-f", "-"
    until(lambda: "too big" in cluster.run(*create, stdin=again, check=False).stderr, "the rule")


def test_a_read_only_role_is_enough(cluster, with_role):
    reader = with_binaries(with_role(), cluster.bin)
    crd = objects.crd(schema=objects.schema(size={"type": "integer"}))
    good = [crd, objects.widget("a", spec={"size": 1}), objects.secret("b"), objects.service("c")]
    found = reader.json(*REHEARSE, stdin=as_yaml(*good))
    assert (found.code, found.findings()) == (0, [])
    assert found.report["passed"] == [f"A real 1.{cluster.minor} API server accepts 4 manifests."]

    bad = objects.deployment("app", replicas=-1), objects.config_map("a", dta={"a": "b"})
    bad += (objects.manifest("v1", "Secret", "a", data={"key": "not base64"}),)
    bad += (objects.cluster_role("default/misplaced", {"verbs": []}),)
    assert len(reader.json(*REHEARSE, stdin=as_yaml(*bad)).findings(severity="error")) == 4


def test_it_writes_nothing_dials_nothing_and_keeps_no_secret(cluster, api, proxy, proxied):
    listener = cluster.cleanup.enter_context(socket.create_server(("127.0.0.1", 0)))
    direct = {"url": f"https://127.0.0.1:{listener.getsockname()[1]}/"}
    hook = objects.webhook("a.acme.io", direct, ["*"], ["*"], ["CREATE"], failurePolicy="Ignore")
    crd = objects.crd(versions=("v1", "v2"), conversion=objects.conversion(direct))
    only_there = [
        objects.webhook_configuration("acme", hook),
        crd,
        objects.widget("a"),
        objects.config_map("b"),
    ]
    charts.install(cluster, charts.chart(objects.secret("key", "plum-cake-81")))

    # The server is wrapped, so that it logs what it is asked.
    Path("bin").mkdir()
    Path("bin/etcd").symlink_to(cluster.bin / "etcd")
    policy, log = Path("policy.yaml").resolve(), Path("audit.log").resolve()
    policy.write_text("apiVersion: audit.k8s.io/v1\nkind: Policy\nrules: [{level: Metadata}]")
    audited = (
        f'{cluster.bin}/kube-apiserver "$@" --audit-policy-file={policy} --audit-log-path={log}'
    )
    Path("bin/kube-apiserver").write_text(f"#!/bin/sh\nexec {audited}\n")
    Path("bin/kube-apiserver").chmod(0o755)

    before, target = api.inventory(), ("--target-version", f"1.{cluster.minor}")
    text = as_yaml(*only_there, objects.secret("given", "marzipan-72"))
    found = with_binaries(proxied, Path("bin").resolve()).json(*REHEARSE, *target, stdin=text)
    assert (found.code, proxy.writes, select.select([listener], [], [], 0)[0]) == (0, [], [])
    assert api.inventory().keys() == before.keys()
    asked = map(json.loads, log.read_text().splitlines())
    secrets = [e for e in asked if e["verb"] == "create" and "/secrets?" in e["requestURI"]]
    assert {each.get("objectRef", {}).get("name") for each in secrets} >= {"key", "given"}
    assert all("dryRun=All" in each["requestURI"] for each in secrets)
    assert "plum-cake" not in found.out and "marzipan" not in found.out
    assert list(Path("tmp").iterdir()) == []


@pytest.mark.cluster
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_nothing_outlasts_the_run(offline, ending):
    cli = with_binaries(offline, tools_dir())
    with subprocess.Popen(
        [KDOCTOR, "check", "--offline", "--rehearse", "-f", EXAMPLE],
        env=cli.environment,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as run:
        until(lambda: list(Path("tmp").glob("*/apiserver.key")), "the server to start")
        assert len(processes_in(Path("tmp"))) >= 2
        run.send_signal(ending)

    def is_clean():
        return not (processes_in(Path("tmp")) or list(Path("tmp").iterdir()))

    assert until(is_clean, "the watchdog") if ending == signal.SIGKILL else is_clean()


@pytest.mark.cluster
def test_a_server_that_fails_is_an_error_and_leaves_nothing(offline):
    Path("bin").mkdir()
    Path("bin/kube-apiserver").symlink_to(tools_dir() / "kube-apiserver")
    Path("bin/etcd").write_text("#!/bin/sh\necho the disk is full\n")
    Path("bin/etcd").chmod(0o755)
    failed = with_binaries(offline, Path("bin").resolve())(
        "check", "--offline", "--rehearse", "-f", EXAMPLE
    )
    assert (failed.code, "the disk is full" in failed.text) == (2, True)
    assert (list(Path("tmp").iterdir()), processes_in(Path("tmp"))) == ([], [])


def test_missing_binaries_say_how_to_get_them(monkeypatch, mocker, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.delenv("KUBEBUILDER_ASSETS", raising=False)
    mocker.patch("kdoctor.kube.rehearsal.binaries.find_spec", return_value=None)
    with pytest.raises(KdoctorError, match=r"kdoctor-cli\[rehearse\].*KUBEBUILDER_ASSETS"):
        binaries_for(29, lambda *_: None)
