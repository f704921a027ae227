"""What an upgrade deletes: the objects of the replaced installation that the manifests lack."""

from dataclasses import replace
from typing import NamedTuple

from kdoctor.checks.manifests.input.incoming import applier_of_part
from kdoctor.checks.manifests.input.pairing import default_home, deployer_of
from kdoctor.checks.manifests.input.placing import Incoming, given
from kdoctor.checks.manifests.input.replaced import Part, old_manifests_of, part_of, replacing
from kdoctor.facts.deletion.simulation import Removal, simulate
from kdoctor.facts.installations.applier import HELM_HOOK, Marks
from kdoctor.facts.installations.tools import parent_kind
from kdoctor.model.grouping import grouped
from kdoctor.model.queries import SWEEP
from kdoctor.model.refs import Key, ObjectRef
from kdoctor.model.snapshot import Snapshot, derived
from kdoctor.resources.data_kinds import holds_data
from kdoctor.resources.sweep import by_key


class Dropped(NamedTuple):
    deleted: frozenset[Key]
    kept: frozenset[Key]
    moved: dict[Key, Incoming]  # those of either that another release of the stream has now


@derived
def dropped(snapshot: Snapshot, part: Part) -> Dropped:
    """`part` is one of `replacing`."""
    applier = applier_of_part(snapshot, part)
    # What becomes a hook, or moves to crds/, is no longer part of the release.
    outside = applier.tool == "helm"
    old = old_manifests_of(snapshot, part.old)
    never_in = {each.ref.key for each in old if outside and each.manifest.from_crds_folder}
    members = part.installation.members - never_in if part.installation else frozenset()
    own = set(map(id, part.items))
    lacking, moved = set(members), {}
    for key in sorted(members, key=str):
        for each in _by_address(snapshot).get(_address(snapshot, key, part.home), ()):
            if id(each) not in own and _is_apart(snapshot, part, each):
                if not _had(snapshot, each, key):
                    moved[key] = each
            elif not (outside and (each.manifest.from_crds_folder or HELM_HOOK in each.marks)):
                lacking.discard(key)
    if why_reinstalled(snapshot, part):
        lacking |= {key for key in members if holds_data(ObjectRef(*key))}
    marks = _marks_of(snapshot, lacking, old) if lacking else {}
    kept = frozenset(key for key, each in marks.items() if applier.keeps(*each))
    return Dropped(frozenset(marks) - kept, kept, {k: v for k, v in moved.items() if k in marks})


@derived
def removal_of_dropped(snapshot: Snapshot, part: Part) -> Removal | None:
    deleted = dropped(snapshot, part).deleted
    if not (part.installation and deleted) or snapshot.options.change.offline:
        return None
    to_keep = applier_of_part(snapshot, part).to_keep
    return simulate(snapshot, replace(part.installation, objects=deleted, to_keep=to_keep))


def why_reinstalled(snapshot: Snapshot, part: Part) -> str:
    """A clause, if the release is uninstalled before the new manifests are applied."""
    deployer, installation, old = deployer_of(snapshot, part.bundle), part.installation, part.old
    kind = parent_kind(installation.ref.group, installation.ref.kind) if installation else None
    if not (kind and deployer and old and old.release):
        return ""
    home = deployer.namespace or default_home(snapshot)
    has_new_chart = part.bundle.is_chart and part.bundle.charts != old.charts
    return kind.why_reinstalled(deployer, home, old.release, has_new_chart)


def is_doomed(snapshot: Snapshot, key: Key) -> bool:
    known = (each for each in replacing(snapshot) if each.basis != "suspected")
    removals = (removal_of_dropped(snapshot, each) for each in known)
    return any(each and key in each.doomed for each in removals)


def giver_of(snapshot: Snapshot, item: Incoming) -> Part | None:
    """The release of the same stream that has this object now, and drops it."""
    known = (each for each in replacing(snapshot) if each.is_whole)
    return next((each for each in known if item.ref.key in dropped(snapshot, each).moved), None)


def _is_apart(snapshot: Snapshot, part: Part, item: Incoming) -> bool:
    """Whether the manifest is certain to be applied as another installation."""
    other, old = part_of(snapshot, item).bundle, part.old
    is_a_release = old.is_a_release if old else part.installation and part.installation.record
    if not part.is_whole:
        return False
    if other.deployer or part.bundle.deployer:
        return True
    own = part.bundle if part.items or not old else old
    has_another_name = bool(own.names and other.names) and own.names.isdisjoint(other.names)
    return (
        bool(is_a_release) and other.is_chart and (own.charts != other.charts or has_another_name)
    )


def _had(snapshot: Snapshot, item: Incoming, key: Key) -> bool:
    installation = part_of(snapshot, item).installation
    return bool(installation and key in installation.members)


@derived
def _by_address(snapshot: Snapshot) -> dict[Key, list[Incoming]]:
    return grouped(
        given(snapshot), lambda each: _address(snapshot, each.ref.key, part_of(snapshot, each).home)
    )


def _address(snapshot: Snapshot, key: Key, home: str | None) -> Key:
    """Offline, nothing tells which kinds have a namespace."""
    if not snapshot.options.change.offline:
        return key
    return key[0], key[1], key[2] or home or default_home(snapshot), key[3]


def _marks_of(
    snapshot: Snapshot, keys: set[Key], old: list[Incoming]
) -> dict[Key, tuple[Marks, Marks]]:
    """The labels and annotations of those that exist. The tools go by the live object."""
    if snapshot.options.change.offline:
        marks = {each.ref.key: each.manifest.marks for each in old if each.ref.key in keys}
        return {key: (of("labels"), of("annotations")) for key, of in marks.items()}
    snapshot.need(SWEEP)
    live = {key: by_key(snapshot)[key].metadata for key in keys & by_key(snapshot).keys()}
    return {key: (meta.labels, meta.annotations) for key, meta in live.items()}
