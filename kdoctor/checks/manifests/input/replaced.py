"""The installations that the `-f` manifests replace."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from kdoctor.checks.manifests.deployers.kinds import deployer_kind
from kdoctor.checks.manifests.input.bundles import Bundle, release_label, with_neighbours
from kdoctor.checks.manifests.input.commanded import prunable
from kdoctor.checks.manifests.input.pairing import (
    Old,
    Pair,
    deployer_of,
    home_of,
    namesake_releases,
    olds,
    pairs,
)
from kdoctor.checks.manifests.input.placing import (
    Incoming,
    given,
    live_metadata,
    place,
    release_named_by,
)
from kdoctor.facts import installations
from kdoctor.facts.installations.helm import releases as helm
from kdoctor.facts.installations.helm.applying import HELM_HOOK
from kdoctor.facts.installations.installation import Installation
from kdoctor.facts.installations.interface import ManagingTool
from kdoctor.facts.installations.owners import by_its_marks, helm_release, owner_of
from kdoctor.model.chart import KubectlApply
from kdoctor.model.refs import ObjectRef
from kdoctor.model.release import Release
from kdoctor.model.shapes import Entry, Metadata
from kdoctor.model.snapshot import Snapshot, all_of, derived

_PURPOSE = "what the manifests replace"


@dataclass(frozen=True, eq=False)
class Part:
    """Some of the manifests, and the installation whose place they take."""

    bundle: Bundle
    items: tuple[Incoming, ...]
    home: str | None
    installation: Installation | None = None
    # `suspected`: the live objects belong to it, but it is unreadable or the manifests do not fit.
    basis: Literal["named", "inferred", "suspected"] = "inferred"
    old: Old | None = None

    @property
    def is_whole(self) -> bool:
        """Whether the manifests are known to be all of the installation."""
        return self.basis == "named" or (self.basis == "inferred" and self.bundle.is_chart)


@derived
def parts(snapshot: Snapshot) -> list[Part]:
    """Each manifest is in just one."""
    return all_of(_parts_of(snapshot, each) for each in pairs(snapshot))


def replaces_nothing(snapshot: Snapshot) -> bool:
    change = snapshot.options.change
    return "none" in change.replaces or isinstance(change.command, KubectlApply)


def part_of(snapshot: Snapshot, item: Incoming) -> Part:
    return _by_manifest(snapshot)[id(item.manifest)]


def replaced_by(snapshot: Snapshot, item: Incoming) -> Installation | None:
    return part_of(snapshot, item).installation


@derived
def replacing(snapshot: Snapshot) -> list[Part]:
    """One for each installation that is replaced, or may be. Some have no manifests left."""
    paired = {each.old for each in pairs(snapshot)}
    without_successor = (
        Part(
            Bundle(()), (), snapshot.options.change.home, _installation(snapshot, old), "named", old
        )
        for old in olds(snapshot)
        if old not in paired
    )
    suspected = all_of(_suspected(snapshot, each) for each in parts(snapshot))
    found: dict[tuple[ObjectRef, str], Part] = {}
    for part in (*parts(snapshot), *without_successor, *suspected):
        if part.installation:
            key = part.installation.ref, part.installation.title
            first = found.setdefault(key, part)
            if first is not part and part.basis != "suspected":
                surer = max(first, part, key=lambda each: (each.is_whole, each.basis == "named"))
                found[key] = replace(surer, items=first.items + part.items)
    return list(found.values())


def replaced(snapshot: Snapshot) -> list[Installation]:
    known = (each for each in replacing(snapshot) if each.basis != "suspected")
    return [each.installation for each in known if each.installation]


@derived
def old_manifests(snapshot: Snapshot) -> list[Incoming]:
    by_path = snapshot.options.change.replaced
    return place(snapshot, [each for those in by_path.values() for each in those])


@derived
def old_manifests_of(snapshot: Snapshot, old: Old | None) -> list[Incoming]:
    own = set(map(id, old.bundle.manifests)) if old and old.bundle else set()
    return [each for each in old_manifests(snapshot) if id(each.manifest) in own]


@derived
def owners(snapshot: Snapshot, part: Part) -> list[ManagingTool]:
    """Of the live objects that its manifests would change."""
    found = (_owner(item, live) for item, live in existing(snapshot, part))
    return list(dict.fromkeys(filter(None, found)))


@derived
def existing(snapshot: Snapshot, part: Part) -> list[tuple[Incoming, Metadata]]:
    """Hooks and what is in crds/ say nothing about whose the manifests are."""
    own = (i for i in part.items if not (i.is_outside_its_release or HELM_HOOK in i.marks))
    return [(item, live) for item in own if (live := live_metadata(snapshot, item))]


@derived
def _by_manifest(snapshot: Snapshot) -> dict[int, Part]:
    return {id(item.manifest): part for part in parts(snapshot) for item in part.items}


@derived
def _placed(snapshot: Snapshot) -> dict[int, Incoming]:
    return {id(item.manifest): item for item in given(snapshot)}


def _parts_of(snapshot: Snapshot, pair: Pair) -> Iterator[Part]:
    bundle, old = pair
    items = tuple(_placed(snapshot)[id(each)] for each in bundle.manifests)
    whole = Part(bundle, items, home_of(snapshot, pair))
    if old:
        yield replace(whole, installation=_installation(snapshot, old), basis="named", old=old)
    elif bundle.deployer:
        yield replace(whole, installation=_release_taken_up(snapshot, whole), basis="named")
    elif replaces_nothing(snapshot):  # which is about the -f manifests
        yield replace(whole, basis="named", installation=prunable(snapshot))
    elif bundle.is_chart:
        yield _inferred(snapshot, whole)
    else:
        by_item = {id(item): _owner(item, live) for item, live in existing(snapshot, whole)}
        for those in with_neighbours(items, lambda item: by_item.get(id(item))).values():
            own = Bundle(tuple(each.manifest for each in those))
            yield _inferred(snapshot, replace(whole, bundle=own, items=tuple(those)))


def _installation(snapshot: Snapshot, old: Old) -> Installation | None:
    if old.bundle is None:
        return old.installation
    title = "the old manifests" if old.written == "-" else f"the manifests in {old.written}"
    name = old.written
    if len(siblings := [each for each in olds(snapshot) if each.written == old.written]) > 1:
        title, name = f"{old.bundle} in {title}", f"{name}#{siblings.index(old) + 1}"
    ref = ObjectRef("", "Manifests", None, name)
    if deployment := snapshot.options.change.deployments.get(old.written):
        ref = deployment.definition.ref()
        title = f"the {ref}"
    members = (each for each in old_manifests_of(snapshot, old) if HELM_HOOK not in each.marks)
    return Installation(
        ref=ref,
        title=title,
        noun="installation",
        members=frozenset(each.ref.key for each in members),
    )


def _inferred(snapshot: Snapshot, part: Part) -> Part:
    found = (_read(snapshot, each, part) for each in _candidates(snapshot, part))
    fitting = list(filter(None, found))
    return replace(part, installation=fitting[0]) if len(fitting) == 1 else part


def _release_taken_up(snapshot: Snapshot, part: Part) -> Installation | None:
    """A deployer that runs Helm upgrades a release of its name. Others delete only their own."""
    deployer = deployer_of(snapshot, part.bundle)
    kind = deployer_kind(deployer.group, deployer.kind) if deployer else None
    if (deployer and kind and kind.tool != "helm") or not part.items:
        return None
    releases = (each for each in _candidates(snapshot, part) if not each.parent)
    return next(filter(None, (_read(snapshot, each, part) for each in releases)), None)


def _suspected(snapshot: Snapshot, part: Part) -> Iterator[Part]:
    if part.basis == "named":
        return
    suspects = _candidates(snapshot, part)
    if part.bundle.is_chart and not suspects:
        suspects = [
            helm_release(r.namespace, r.name) for r in namesake_releases(snapshot, part.bundle)
        ]
    for owner in suspects:
        # That another release owns some of the objects is a finding of its own.
        if owner.parent or _may_be_named(snapshot, part, owner.name):
            installation = _read(snapshot, owner) or by_its_marks(snapshot, owner)
            yield replace(part, installation=installation, basis="suspected")


def _owner(item: Incoming, live: Metadata) -> ManagingTool | None:
    return owner_of(Entry(item.resource, live)) if item.resource else None


def _candidates(snapshot: Snapshot, part: Part) -> list[ManagingTool]:
    """A chart that renames all its objects is known by its label alone."""
    name, home = release_named_by(snapshot, part.items[0].manifest), part.home
    found = owners(snapshot, part)
    if any(each.parent or _may_be_named(snapshot, part, each.name) for each in found):
        return found
    if not (name and home and part.bundle.charts):
        return found
    queries = [query for _, query in helm.records_in(home, _PURPOSE)]
    snapshot.need(*queries)
    names = {each.metadata.labels.get("name") for q in queries for each in snapshot.objects(q)}
    return [*found, helm_release(home, name)] if name in names else found


def _read(
    snapshot: Snapshot, owner: ManagingTool, to_fit: Part | None = None
) -> Installation | None:
    if not owner.parent:
        latest = (each for each, _ in helm.releases(snapshot))
        named = (each for each in latest if helm_release(each.namespace, each.name) == owner)
        fitting = (each for each in named if not to_fit or _agrees(snapshot, to_fit, each))
        return next((installations.of_release(snapshot, each) for each in fitting), None)
    namesakes = (
        installations.of_parent(snapshot, each)
        for each in snapshot.objects(owner.parent.query())
        if each.name == owner.name and owner.namespace in (None, each.metadata.namespace)
    )
    return next((each for each in namesakes if not each.unread), None)


def _agrees(snapshot: Snapshot, part: Part, release: Release) -> bool:
    homes = (None, release.namespace, release.record.namespace)
    charts = part.bundle.charts
    is_its_chart = any(re.match(rf"{re.escape(each)}-v?\d", release.chart) for each in charts)
    return (
        part.home in homes
        and (is_its_chart or not charts)
        and _may_be_named(snapshot, part, release.name)
    )


def _may_be_named(snapshot: Snapshot, part: Part, release: str) -> bool:
    # Some charts put more than the release's name in the label. Live objects show what it means.
    aliases = {
        release_label(live.labels)
        for _, live in existing(snapshot, part)
        if live.annotations.get(helm.RELEASE_NAME) == release
    }
    return not part.bundle.names or not part.bundle.names.isdisjoint({release, *aliases})
