"""Whether add-ons support the target: the table, recognition, ladders and a team's entries."""

from base64 import b64encode
from itertools import pairwise

import msgspec
import pytest

from kdoctor.checks.upgrade import addons
from kdoctor.checks.upgrade.addons.images import Patterns, split, version_in
from kdoctor.checks.upgrade.addons.table import Project, built_in
from kdoctor.engine.gather import answered
from kdoctor.files.config import read_config
from kdoctor.files.helm_release import decode_release
from kdoctor.model.addons import parse_minors, parse_versions
from kdoctor.model.errors import KdoctorError
from kdoctor.model.findings import Finding, Passed, Untested
from kdoctor.model.manifest import Manifest
from kdoctor.model.refs import Location
from kdoctor.model.release import Release
from tests.cases.objects import manifests
from tests.cases.runner import _CaseCluster, _helm_command
from tests.lab import fake_cluster

PROJECTS = [Project((each,)) for each in built_in().addons]
PATTERNS = Patterns(PROJECTS)
DIGEST = "@sha256:" + "12" * 32
OF_A_RELEASE = {"meta.helm.sh/release-name": "keda", "meta.helm.sh/release-namespace": "ops"}


def running(image, replicas=1, **metadata):
    spec = {"replicas": replicas, "template": {"spec": {"containers": [{"image": image}]}}}
    return {"spec": spec, "metadata": metadata}


def results(cluster, server="v1.34.0", target=35, forbidden=(), **options):
    source = _CaseCluster({"cluster": cluster, "server": server})
    source._forbidden = forbidden
    found = []

    def run(snapshot):
        found[:] = addons.run(snapshot, target)

    answered(source, source.open(fake_cluster.options_of(target_minor=target, **options)), run)
    return found


def result(image, *versions, **options):
    [only] = results({"Deployment ops/a": running(image)}, *versions, **options)
    return only


def configured(tmp_path, text):
    (tmp_path / "c.yaml").write_text(f"addons:\n- {text}")
    return read_config(tmp_path / "c.yaml").addons


def test_the_table_is_consistent():
    assert len({each.name.lower() for each in PROJECTS}) == len(PROJECTS) >= 40
    for project in PROJECTS:
        [entry] = project.entries
        assert "/" in entry.source.partition(" ")[0], entry.name
        assert entry.date, entry.name
        assert not (entry.lockstep and project.listed), entry.name
        assert {PATTERNS.project_of(each) for each in entry.images} == {project}
        assert {PATTERNS.charts[each] for each in entry.charts} <= {project}
        assert all(said.minors.low <= said.minors.high for _, said in project.listed), entry.name
        for rows in (entry.supports, entry.requires):
            for before, after in pairwise(map(parse_versions, rows)):
                # Only a row for later patch releases may begin within another.
                assert before.first < after.first, (entry.name, after)
                assert before.last < after.first[:2] or after.first[2], (entry.name, after)
            assert all(parse_minors(each).low < 40 for each in rows.values())


@pytest.mark.parametrize(
    ("image", "name", "version"),
    [
        (f"registry.k8s.io/ingress-nginx/controller:v1.5.1{DIGEST}", "ingress-nginx", (1, 5, 1)),
        ("harbor:8443/cache/k8s.io/ingress-nginx/controller:v1.9.6", "ingress-nginx", (1, 9, 6)),
        ("acme.io/ingress-nginx-controller:v1.9.6", "ingress-nginx", (1, 9, 6)),
        ("rancher/nginx-ingress-controller:nginx-1.9.4-hardened1", "ingress-nginx", (1, 9, 4)),
        ("ecr.aws/eks/coredns:v1.11.4-eksbuild.2", "CoreDNS", (1, 11, 4)),
        ("rancher/mirrored-cilium-cilium:v1.16.1", "Cilium", (1, 16, 1)),
        ("rancher/mirrored-metrics-server:v0.6.3", "metrics-server", (0, 6, 3)),
        ("rancher/mirrored-flannelcni-flannel:v0.20.2", "Flannel", (0, 20, 2)),
        ("mcr.microsoft.com/aks/karpenter/controller:1.6.0", "Karpenter for Azure", (1, 6, 0)),
        ("k8s.gcr.io/metrics-server-amd64:v0.3.6", "metrics-server", (0, 3, 6)),
        ("cr.l5d.io/linkerd/controller:stable-2.14.10", "Linkerd", (2, 14, 10)),
        ("localhost:5000/kedacore/keda", "KEDA", None),
        (f"ghcr.io/kedacore/keda{DIGEST}", "KEDA", None),
        ("acme/controller:1.5.1", None, (1, 5, 1)),
        ("acme/operator:0.40.0", None, (0, 40, 0)),
        ("acme/shop-metrics-server:0.3.0", None, (0, 3, 0)),
        ("notkarpenter/controller:1.0", None, (1, 0, 0)),
        ("quay.io/cilium/cilium-envoy:v1.30.9", None, (1, 30, 9)),
    ],
)
def test_an_image_is_recognised_wherever_it_was_copied(image, name, version):
    repository, tag = split(image)
    project = PATTERNS.project_of(repository)
    assert (project and project.name, version_in(tag)) == (name, version)


def test_labels_tell_what_a_bare_name_and_a_digest_do_not():
    labels = {"app.kubernetes.io/name": "ingress-nginx", "app.kubernetes.io/version": "1.5.1"}
    [found] = results({"Deployment ops/a": running(f"acme.io/controller{DIGEST}", labels=labels)})
    assert found.message.startswith("ingress-nginx 1.5.1 in ops is retired, and is not known")


@pytest.mark.parametrize(
    ("image", "replicas", "versions"),
    [("acme/renamed:7.0", 1, ["2.8.1"]), ("keda:2.19.0", 1, ["2.19.0"]), ("keda:2.8.1", 0, [])],
)
def test_a_chart_counts_only_where_no_image_tells(image, replicas, versions):
    cluster = {
        "Release ops/keda": {"objects": {}, "appVersion": "2.8.1"},
        "Deployment ops/main": running(image, replicas, annotations=OF_A_RELEASE),
        "Deployment ops/helper": running("redis:7.0", annotations=OF_A_RELEASE),
    }
    assert [each.details["version"] for each in results(cluster)] == versions


def test_an_installation_has_one_finding_and_strangers_one_line():
    cluster = {
        "Deployment cd/argocd-server": running("quay.io/argoproj/argocd:v2.14.1"),
        "Deployment cd/argocd-repo-server": running("quay.io/argoproj/argocd:v2.14.1"),
        "Deployment cd/argocd-image-controller": running("quay.io/other/thing:v1.0"),
        "Deployment ops/acme-operator": running("acme/operator:1.0"),
        "Deployment shop/web": running("nginx:1.27"),
    }
    finding, stranger = results(cluster)
    assert (finding.object.name, stranger.object.name) == ("argocd-server", "acme-operator")


@pytest.mark.parametrize(
    ("image", "server", "target", "steps"),
    [
        ("keda:2.19.0", 34, 35, [(35, "to 2.20")]),
        ("keda:2.16.0", 30, 32, [(32, "to 2.17")]),
        ("keda:2.8.1", 30, 35, [(31, "to 2.17"), (33, "to 2.19"), (35, "to 2.20")]),
        ("keda:2.20.0", 35, 36, [(36, "no known version supports 1.36")]),
        ("longhorn-manager:v1.3.2", 30, 31, [(31, "to 1.6.4")]),
        ("longhorn-manager:v1.5.3", 34, 35, [(35, "to 1.11")]),
        ("vpa-updater:0.9.2", 34, 35, [(35, "to 0.12")]),
        ("keda:2.2.0", 34, 35, [(35, "to 2.20")]),
        ("argocd:v3.3.4", 34, 35, [(35, "to 3.3.5")]),
        ("karpenter/controller:1.6.3", 33, 34, [(34, "to 1.6.6")]),
        ("cilium:v1.17.4", 32, 33, [(33, "to 1.18")]),
        ("istio/pilot:1.30.3", 36, 37, [(37, "to 1.31")]),
        ("ingress-nginx/controller:v1.5.1", 34, 36, [(35, "to 1.15"), (36, "supports 1.36")]),
        (
            "external-secrets:v0.16.0",
            32,
            33,
            [(33, "to 0.17 as soon as the control plane is on 1.33")],
        ),
        ("cluster-autoscaler:v1.28.2", 34, 35, [(35, "to 1.34"), (35, "plane is on 1.35")]),
        ("cluster-autoscaler:v1.38.0", 38, 39, [(39, "plane is on 1.39")]),
    ],
)
def test_the_ladder_leads_across_each_minor_version(image, server, target, steps):
    schedule = result(image, f"v1.{server}.2-eks-1a2b", target).schedule
    assert [due.minor for due in schedule] == [minor for minor, _ in steps]
    works = [due.work.partition(", and read")[0] for due in schedule]
    assert all(work.endswith(end) for work, (_, end) in zip(works, steps, strict=True))


@pytest.mark.parametrize(
    ("image", "server", "target", "why"),
    [
        ("keda:9.0.0", "v1.34.0", 35, "does not know this version"),
        ("amazon-k8s-cni:v1.20.4-eksbuild.1", "v1.34.0", 35, "does not know this version"),
        ("keda:latest", "v1.34.0", 35, "tells the version"),
        ("traefik:v3.5.0", "v1.34.0", 35, "no statement"),
        ("kustomize-controller:v1.0.0", "v1.34.0", 35, "only a minimum"),
        ("snapshot-controller:v4.0.1", "v1.34.0", 35, "only a minimum"),
        ("cilium:v1.20.6", "v1.36.0", 37, "ends at 1.36"),
        ("istio/pilot:1.32.0", "v1.37.0", 38, "ends at 1.37"),
        ("velero:v1.18.0", "v1.49.0", 50, "the table of add-ons ends"),
        ("gke.gcr.io/cilium/cilium:v1.16.1-gke.4", "v1.34.1-gke.100", 35, "the provider"),
    ],
)
def test_what_is_not_known_never_passes(image, server, target, why):
    found = result(image, server, target)
    assert (type(found), found.reason, found.object.name) == (Untested, "unknown", "a")
    assert why in found.message


def test_a_retired_project_is_named_though_the_distribution_upgrades_it():
    image = "rancher/nginx-ingress-controller:v1.12.6-hardened1"
    [found] = results({"DaemonSet kube-system/a": running(image)}, "v1.34.1+rke2r1")
    assert found.code == "addon-retired"


def test_a_pass_needs_something_to_test_and_all_the_evidence():
    assert [name for name, _ in result("keda:2.20.1").items] == ["KEDA 2.20.1"]
    assert results({}) == []
    cluster = {"Deployment ops/a": running("keda:2.20.1"), "DaemonSet ops/b": None}
    assert results(cluster, forbidden=("daemonsets.apps",)) == []


def test_a_record_tells_the_constraint_and_the_app_version():
    chart = {"name": "a", "version": "1.0.0", "appVersion": "v2.0", "kubeVersion": "<1.35.0-0"}
    revision = {"name": "a", "namespace": "ops", "version": 1, "info": {"status": "deployed"}}
    stored = b64encode(msgspec.json.encode(revision | {"chart": {"metadata": chart}})).decode()
    release = decode_release({"data": {"release": stored}}, "ConfigMap")
    assert (release.app_version, release.kube_version) == ("v2.0", "<1.35.0-0")


def test_a_release_in_an_older_snapshot_is_untested(monkeypatch):
    saved = b'{"name": "a", "namespace": "ops", "revision": 1, "status": "deployed"}'
    old = msgspec.json.decode(saved, type=Release)
    monkeypatch.setattr(_CaseCluster, "_release", lambda *_: old)
    assert [type(each) for each in results({"Release ops/a": {"objects": {}}})] == [Untested]


def test_a_chart_that_the_command_replaces_is_not_judged():
    cluster = {"Release ops/acme": {"objects": {}, "kubeVersion": "<1.35.0-0"}}
    assert [each.severity for each in results(cluster)] == ["error"]
    assert results(cluster, command=_helm_command({"action": "upgrade"})) == []


@pytest.mark.parametrize("offline", [True, False])
def test_a_manifest_stands_in_for_what_runs(offline):
    [body] = manifests({"Deployment ops/a": running("karpenter/controller:1.6.0")})
    given = (Manifest(body, Location("a.yaml", 3)),)
    found = result("karpenter/controller:1.14.0", manifests=given, offline=offline)
    assert (found.severity, found.location.line) == ("error", 3)
    assert found.details["upgradeTo"] == ["1.9"]


def test_a_team_adds_and_overrides_entries(tmp_path):
    own = configured(
        tmp_path,
        "{name: acme, images: [acme/operator], requires: {1.30: 1.20-1.30, 1.3: 1.35}}\n"
        "- {name: keda, supports: {2.19: 1.30+}}",
    )
    kinds = {"acme/operator:1.30.2": Finding, "acme/operator:1.3.0": Passed}
    kinds |= {"keda:2.19.0": Passed, "keda:2.18.0": Finding}
    assert {image: type(result(image, addons=own)) for image in kinds} == kinds


@pytest.mark.parametrize(
    ("entry", "complaint"),
    [
        ("{images: [a]}", r"c.yaml:2: addons\[0\] needs a name"),
        ("{name: a, image: [a]}", "did you mean"),
        ("{name: a, images: ['a:1.0']}", "must be a repository with no tag"),
        ("{name: a, supports: {two: 1.30}}", "supports.two must name versions of the add-on"),
        ("{name: a, supports: {2.1: 1.34-1.30}}", "must be versions of Kubernetes"),
        ("{name: a, supports: {2.1: [1.30]}}", "must be a single value"),
        ("{name: a, lockstep: often}", "must be true or false"),
        ("{name: keda, retired: false}", "must be a sentence"),
        ("{name: Kyvrno}", "needs images or charts.*Kyverno"),
    ],
)
def test_a_bad_entry_is_explained(tmp_path, entry, complaint):
    with pytest.raises(KdoctorError, match=complaint):
        results({}, addons=configured(tmp_path, entry))
