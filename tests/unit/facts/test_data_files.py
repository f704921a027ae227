"""The tables that ship inside the package."""

import json
import re
from fnmatch import fnmatchcase
from importlib.resources import files

import msgspec
import pytest

from kdoctor.facts.objects.catalogue import is_glob, look_up
from kdoctor.model.refs import Resource
from kdoctor.model.rules import KnownFinalizer

FOLDER = files("kdoctor.facts.objects")
CATALOGUE = msgspec.json.decode(
    (FOLDER / "finalizers.json").read_bytes(), type=list[KnownFinalizer]
)
HARMLESS = ("bookkeeping", "leaks-in-cluster")
REMOVED = json.loads((FOLDER / "removed_apis.json").read_bytes())


def first_match(finalizer):
    return next((entry for entry in CATALOGUE if fnmatchcase(finalizer, entry.name)), None)


def test_no_entry_is_hidden_by_an_earlier_one():
    for entry in CATALOGUE:
        assert first_match(entry.name.replace("*", "x")) is entry


def test_a_harmless_glob_or_generic_name_says_which_kinds_it_is_about():
    """An unrelated operator with a harmful cleanup may pick a name that matches."""
    for entry in CATALOGUE:
        has_domain = re.search(r"\.(io|com|dev|sh|do|ai|org|tools)(/|$)", entry.name)
        if entry.risk in HARMLESS and (is_glob(entry.name) or not has_domain):
            assert entry.kinds, entry.name


@pytest.mark.parametrize(
    ("finalizer", "kind", "group", "risk"),
    [
        ("sensor-controller", "Sensor", "argoproj.io", "bookkeeping"),
        ("sensor-controller", "Sensor", "iot.example.com", None),
        ("argoproj.io/finalizer", "ArgoCD", "argoproj.io", "leaks-in-cluster"),
        ("argoproj.io/finalizer", "Application", "argoproj.io", None),
        ("externalsecrets.external-secrets.io/ces-a", "Namespace", "", "bookkeeping"),
        ("finalizers.fluxcd.io", "HelmRelease", "helm.toolkit.fluxcd.io", "leaks-in-cluster"),
        ("finalizers.fluxcd.io", "Terraform", "infra.contrib.fluxcd.io", None),
    ],
)
def test_a_shared_name_is_known_only_on_its_own_kinds(finalizer, kind, group, risk):
    known = look_up(finalizer, (), Resource(group, f"{kind.lower()}s", kind, True, ("v1",)))
    assert (known and known.risk) == risk


def test_phrases_fit_into_a_sentence():
    for entry in CATALOGUE:
        assert not entry.cleanup.endswith(".") and not entry.if_stripped.endswith(".")
        assert entry.risk == "kubernetes" or (entry.cleanup and entry.if_stripped)


@pytest.mark.parametrize(
    ("finalizer", "risk", "out_of_sight"),
    [
        ("kubernetes.io/pvc-protection", "kubernetes", True),
        ("kubernetes.io/not-invented-yet", "kubernetes", True),
        ("networking.k8s.io/service-cidr-finalizer", "kubernetes", True),
        ("snapshot.storage.kubernetes.io/not-invented-yet", "data-loss", True),
        ("external-attacher/ebs-csi-aws-com", "data-loss", True),
        ("finalizers.dynamodb.services.k8s.aws/Table", "leaks-external", True),
        ("service.eks.amazonaws.com/resources", "leaks-external", True),
        ("networking.gke.io/ingress-finalizer-V2", "leaks-external", True),
        ("karpenter.azure.com/termination", "leaks-external", True),
        ("wrangler.cattle.io/node", "leaks-external", True),
        ("scheduling.k8s.io/not-invented-yet", "leaks-external", True),
        ("gcpmachine.infrastructure.cluster.x-k8s.io", "leaks-external", False),
        ("finalizer.managedresource.crossplane.io", "leaks-external", False),
        ("cephfilesystem.ceph.rook.io", "data-loss", False),
        ("resources-finalizer.argocd.argoproj.io/background", "leaks-in-cluster", False),
        ("machineinventory.elemental.cattle.io", "leaks-external", False),
        ("finalizer.keda.sh", "bookkeeping", False),
        ("kueue.x-k8s.io/resource-in-use", "bookkeeping", False),
        ("externalsecrets.external-secrets.io/ces-registry", "bookkeeping", False),
        ("resources-finalizer.argocd-image-updater.argoproj.io", "bookkeeping", False),
        ("finalizer.agent.datadoghq.com", "leaks-in-cluster", False),
        ("finalizer.monitor.datadoghq.com", "leaks-external", False),
        ("finalizer.datadoghq.com/csi-driver", "leaks-in-cluster", False),
        ("finalizer.datadoghq.com/dashboard", "leaks-external", False),
        ("vaultstaticsecret.secrets.hashicorp.com/finalizer", "bookkeeping", False),
        ("vaultdynamicsecret.secrets.hashicorp.com/finalizer", "leaks-external", False),
        # Any operator built on the SDK uses this name, whatever its chart's hooks do.
        ("helm.sdk.operatorframework.io/uninstall-release", "leaks-external", False),
        # These unlink what is meant to stay, so without them the garbage collector takes it.
        ("apps.victoriametrics.com/finalizer", "data-loss", False),
        ("controller.projectcapsule.dev/finalize", "data-loss", False),
        ("finalizer.clickhouseinstallation.altinity.com", "data-loss", False),
    ],
)
def test_well_known_finalizers(finalizer, risk, out_of_sight):
    entry = first_match(finalizer)
    assert (entry.risk, entry.out_of_sight) == (risk, out_of_sight)


@pytest.mark.parametrize(
    "finalizer",
    [
        "example.com/cleanup",
        "not-invented-yet.x-k8s.io/resource-in-use",
        "kueue.x-k8s.io/not-invented-yet",
        "finalizer",
        "cleanup",
    ],
)
def test_families_do_not_claim_strangers(finalizer):
    assert first_match(finalizer) is None


def test_each_removal_is_listed_once_and_points_at_an_api_that_remains():
    removed = {(row["apiVersion"], row["kind"]) for row in REMOVED["removals"]}
    assert len(removed) == len(REMOVED["removals"])
    for row in REMOVED["removals"]:
        assert set(row) == {"apiVersion", "kind", "removedIn", "replacement"}
        assert 16 <= row["removedIn"] <= REMOVED["through"]
        assert re.fullmatch(r"[a-z0-9.]+/v\d((alpha|beta)\d)?", row["apiVersion"])
        assert (row["replacement"], row["kind"]) not in removed


def test_the_server_agrees_with_the_removals(cluster):
    def served(api_version, kind):
        listed = cluster.api.find(f"/apis/{api_version}") or {}
        return any(resource["kind"] == kind for resource in listed.get("resources", ()))

    for row in REMOVED["removals"]:
        if row["removedIn"] <= cluster.minor:
            assert not served(row["apiVersion"], row["kind"]), row
            # Until 1.29, flow control had only other betas to move to.
            if "/" in row["replacement"] and cluster.minor >= 29:
                is_off_by_default = re.search("alpha|beta", row["replacement"])
                assert is_off_by_default or served(row["replacement"], row["kind"]), row
