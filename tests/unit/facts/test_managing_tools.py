"""Which tool manages an object, and what follows from that for each of those who ask."""

from dataclasses import replace
from pathlib import Path

import pytest

from kdoctor.facts.installations.applier import Subject
from kdoctor.facts.installations.owners import (
    is_managed,
    managing_tools,
    may_be_reverted_by,
    owner_of,
    recreators,
    tool_at_work,
)
from kdoctor.facts.installations.tools import APPLIERS, PARENTS
from kdoctor.files.snapshot_file import SavedCluster, save_snapshot
from kdoctor.model.options import Options
from kdoctor.model.refs import ObjectRef, Resource
from kdoctor.model.shapes import Entry, Metadata, OwnerReference, Writer
from tests.lab import deployers
from tests.lab.fake_cluster import FakeCluster

CONFIG_MAPS = Resource("", "configmaps", "ConfigMap", True, ("v1",), ("list",))
TRACKING = "argocd.argoproj.io/tracking-id"
BY_HELM = {"meta.helm.sh/release-name": "acme", "meta.helm.sh/release-namespace": "ops"}
INSTANCE = {"app.kubernetes.io/instance": "app"}
RELEASE = "the Helm release ops/acme"
APP = "the Argo CD Application app"


def settings(writer=None, **fields):
    writers = (Writer(writer),) if writer else ()
    return Metadata("settings", "ops", managed_fields=writers, **fields)


def flux(part):
    return {f"{part}.toolkit.fluxcd.io/name": "apps", f"{part}.toolkit.fluxcd.io/namespace": "git"}


# The object; who is in charge; the installation that has it; whether it is never a leftover.
DECISIONS = {
    "no marks": (settings("kubectl"), None, None, False),
    "Helm": (settings(annotations=BY_HELM), RELEASE, RELEASE, False),
    "a Kustomization of a rendered chart": (
        settings(labels=flux("kustomize"), annotations=BY_HELM),
        "the Flux Kustomization git/apps",
        "the Flux Kustomization git/apps",
        True,
    ),
    "a HelmRelease": (
        settings(labels=flux("helm"), annotations=BY_HELM),
        "the Flux HelmRelease git/apps",
        RELEASE,
        True,
    ),
    "an Application in another namespace": (
        settings(annotations={TRACKING: "team_app:/ConfigMap:ops/settings"}),
        "the Argo CD Application team/app",
        "the Argo CD Application team/app",
        True,
    ),
    "a tracking-id copied from another name": (
        settings(annotations={TRACKING: "team_app:/ConfigMap:ops/other"}),
        None,
        None,
        True,
    ),
    "a tracking-id copied from another namespace": (
        settings(annotations={TRACKING: "app:/ConfigMap:shop/settings"}),
        None,
        None,
        True,
    ),
    "a tracking-id copied from another kind": (
        settings(annotations={TRACKING: "app:acme.io/Widget:ops/settings", **BY_HELM}),
        RELEASE,
        RELEASE,
        True,
    ),
    "a tracking-id against a label": (
        settings(
            labels={"argocd.argoproj.io/instance": "old"},
            annotations={TRACKING: "app:/ConfigMap:ops/settings"},
        ),
        APP,
        APP,
        True,
    ),
    "Argo CD's label on a dependent": (
        settings(
            labels={"argocd.argoproj.io/instance": "app"}, owner_references=(OwnerReference(),)
        ),
        None,
        None,
        True,
    ),
    "the common label alone": (settings(labels=INSTANCE), None, None, False),
    "the common label, by Argo CD": (
        settings("argocd-controller", labels=INSTANCE),
        APP,
        APP,
        True,
    ),
    "only a field manager": (settings("kustomize-controller"), "Flux", None, True),
    "a tool with no folder": (settings("fleetagent", annotations=BY_HELM), "Fleet", RELEASE, True),
    "OLM": (settings(labels={"olm.owner": "acme.v1"}), "the OLM operator acme.v1", None, False),
}


@pytest.mark.parametrize(
    ("meta", "in_charge", "owner", "is_kept"), DECISIONS.values(), ids=DECISIONS
)
def test_which_tool_manages_an_object(meta, in_charge, owner, is_kept):
    own = (str(each) for each in managing_tools(meta, CONFIG_MAPS) if not each.is_copied)
    assert next(own, None) == in_charge
    assert str(owner_of(Entry(CONFIG_MAPS, meta))) == str(owner)
    assert is_managed(meta) == is_kept


def test_argo_cd_does_not_put_back_what_bears_a_copied_mark_but_its_controller_may():
    snapshot = FakeCluster().open(Options())
    own = settings(annotations={TRACKING: "app:/ConfigMap:ops/settings"})
    copied = settings(annotations={TRACKING: "app:acme.io/Widget:ops/one"})
    assert may_be_reverted_by(own)[0].startswith("The Argo CD Application app may put it back")
    assert recreators(own)
    assert may_be_reverted_by(copied) == recreators(copied) == ()
    assert tool_at_work(snapshot, copied) == f"A controller that copied the mark of {APP}"


def test_only_argo_cd_heeds_its_own_delete_policy_for_hooks():
    marks = {"helm.sh/hook": "pre-upgrade", "argocd.argoproj.io/hook-delete-policy": "HookFailed"}
    job = Subject(ObjectRef("batch", "Job", "ops", "a"), {}, marks, None, False)
    snapshot = FakeCluster().open(Options())
    assert not APPLIERS["argocd"].for_object(snapshot, job).hook.deleted_first
    assert APPLIERS["helm"].for_object(snapshot, job).hook.deleted_first


@pytest.mark.parametrize(
    "present",
    [
        [deployers.application()],
        [deployers.application(), deployers.kustomization(prune=True), deployers.helm_release()],
    ],
)
def test_a_snapshot_gives_back_parents_whose_shapes_share_a_stored_name(present):
    cluster, queries = FakeCluster(*present), [kind.query() for kind in PARENTS]
    empty = cluster.open(Options())
    served = [each for each in queries if empty.discovery.named(each.resource)]
    read = cluster.fetch(empty, served)
    save_snapshot(replace(empty, answers=read, queries=served), Path("saved.json"))
    answers = SavedCluster(Path("saved.json")).fetch(empty, queries)
    assert not any(each.reason for each in answers.values())
    assert {key: answers[key].value for key in read} == {k: v.value for k, v in read.items()}
