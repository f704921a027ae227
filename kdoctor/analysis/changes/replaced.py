"""The installation that the `-f` manifests replace."""

import re
from typing import NamedTuple

from kdoctor.analysis import installations
from kdoctor.analysis.changes.placing import (
    Incoming,
    given,
    live_metadata,
    place,
    release_label,
    release_named_by,
)
from kdoctor.analysis.installations import argocd, flux, helm
from kdoctor.analysis.installations.applier import FLUX, HELM_HOOK
from kdoctor.analysis.installations.installation import Installation
from kdoctor.analysis.installations.manifests import is_a_path
from kdoctor.model.refs import ObjectRef
from kdoctor.model.release import Release
from kdoctor.model.shapes import Entry, Metadata
from kdoctor.model.snapshot import Snapshot, derived
from kdoctor.resources.gitops import parents

_PURPOSE = "what the manifests replace"


class Owner(NamedTuple):
    """Whom the marks on a live object name."""

    resource: str  # of the GitOps parent; empty for a Helm release
    namespace: str | None
    name: str

    def __str__(self) -> str:
        titles = {
            flux.KUSTOMIZATIONS: "Flux Kustomization",
            argocd.APPLICATIONS: "Argo CD Application",
        }
        name = f"{self.namespace}/{self.name}" if self.namespace else self.name
        return f"the {titles.get(self.resource, 'Helm release')} {name}"


def replaced_by(snapshot: Snapshot, item: Incoming) -> Installation | None:
    return replaced(snapshot)


@derived
def replaced(snapshot: Snapshot) -> Installation | None:
    written = snapshot.options.change.replaces
    if not snapshot.options.change.manifests:
        return None
    if written is None:
        fitting = list(
            filter(None, (_if_fitting(snapshot, each) for each in _candidates(snapshot)))
        )
        return fitting[0] if len(fitting) == 1 else None
    if is_a_path(written):
        old = (e for e in old_manifests(snapshot) if HELM_HOOK not in e.marks)
        return Installation(
            ref=ObjectRef("", "Manifests", None, written),
            title="the old manifests" if written == "-" else f"the manifests in {written}",
            noun="installation",
            members=frozenset(each.ref.key for each in old),
        )
    return None if written == "none" else installations.find(snapshot, written)


@derived
def old_manifests(snapshot: Snapshot) -> list[Incoming]:
    return place(snapshot, snapshot.options.change.replaced)


@derived
def owners(snapshot: Snapshot) -> list[Owner]:
    """Of the live objects that the manifests would change."""
    found = (_owner(item, live) for item, live in existing(snapshot))
    return list(dict.fromkeys(filter(None, found)))


@derived
def existing(snapshot: Snapshot) -> list[tuple[Incoming, Metadata]]:
    """Hooks and what is in crds/ say nothing about whose the manifests are."""
    own = (i for i in given(snapshot) if not (i.manifest.from_crds_folder or HELM_HOOK in i.marks))
    return [(item, live) for item in own if (live := live_metadata(snapshot, item))]


def _owner(item: Incoming, live: Metadata) -> Owner | None:
    if name := live.labels.get(f"{FLUX}/name"):
        return Owner(flux.KUSTOMIZATIONS, live.labels.get(f"{FLUX}/namespace"), name)
    is_argos = (
        argocd.TRACKING_ID in live.annotations or "argocd.argoproj.io/instance" in live.labels
    )
    is_argos |= any(each.manager.startswith("argocd") for each in live.managed_fields)
    if is_argos and item.resource and (app := argocd.tracked_by(Entry(item.resource, live))):
        home, _, name = app.rpartition("_")
        return Owner(argocd.APPLICATIONS, home or None, name)
    if name := live.annotations.get(helm.RELEASE_NAME):
        return Owner("", live.annotations.get(helm.RELEASE_NAMESPACE), name)
    return None


def _candidates(snapshot: Snapshot) -> list[Owner]:
    """A chart that renames all its objects is known by its label alone."""
    first, home = snapshot.options.change.manifests[0], snapshot.options.change.home
    name = release_named_by(snapshot, first)
    if owners(snapshot) or not (name and home and _charts(snapshot)):
        return owners(snapshot)
    queries = [query for _, query in helm.records_in(home, _PURPOSE)]
    snapshot.need(*queries)
    names = {each.metadata.labels.get("name") for q in queries for each in snapshot.objects(q)}
    return [Owner("", home, name)] if name in names else []


def _if_fitting(snapshot: Snapshot, owner: Owner) -> Installation | None:
    if not owner.resource:
        releases = (latest for latest, _ in helm.releases(snapshot))
        named = (r for r in releases if (r.namespace, r.name) == owner[1:] and _agrees(snapshot, r))
        return next((installations.of_release(snapshot, each) for each in named), None)
    namesakes = (
        installations.of_parent(snapshot, owner.resource, each)
        for each in snapshot.objects(parents(owner.resource, None))
        if each.name == owner.name and owner.namespace in (None, each.metadata.namespace)
    )
    return next((each for each in namesakes if not each.unread), None)


def _agrees(snapshot: Snapshot, release: Release) -> bool:
    homes = (None, release.namespace, helm.record_of(snapshot, release).namespace)
    charts = _charts(snapshot)
    is_its_chart = any(re.match(rf"{re.escape(each)}-v?\d", release.chart) for each in charts)
    # Some charts put more than the release's name in the label. Live objects show what it means.
    aliases = {
        release_label(live.labels)
        for _, live in existing(snapshot)
        if live.annotations.get(helm.RELEASE_NAME) == release.name
    }
    names = {release_named_by(snapshot, item.manifest) for item in given(snapshot)} - {None}
    return (
        snapshot.options.change.home in homes
        and (is_its_chart or not charts)
        and (not names or not names.isdisjoint({release.name, *aliases}))
    )


@derived
def _charts(snapshot: Snapshot) -> set[str]:
    manifests = snapshot.options.change.manifests
    rendered = {each.location.template or "" for each in manifests if not each.from_crds_folder}
    labelled = {each.marks("labels").get("helm.sh/chart", "") for each in manifests}
    names = {each.partition("/")[0] for each in rendered} - {""}
    return names or {re.sub(r"-v?\d+\.\d.*", "", each) for each in labelled} - {""}
