"""What an upgrade deletes: the objects of the replaced installation that the manifests lack."""

from collections.abc import Set
from dataclasses import replace
from typing import NamedTuple

from kdoctor.checks.manifests.input.incoming import applier_of, applier_of_part, uninstalled_first
from kdoctor.checks.manifests.input.pairing import default_home
from kdoctor.checks.manifests.input.placing import Incoming, given
from kdoctor.checks.manifests.input.replaced import Part, old_manifests_of, part_of, replacing
from kdoctor.checks.manifests.pruning.recreated import removal_by_applying
from kdoctor.facts.deletion.simulation import Removal, simulate
from kdoctor.facts.installations.applier import Marks
from kdoctor.model.grouping import grouped
from kdoctor.model.queries import SWEEP
from kdoctor.model.refs import Key, ObjectRef
from kdoctor.model.shapes import Metadata
from kdoctor.model.snapshot import Snapshot, derived
from kdoctor.resources.data_kinds import holds_data
from kdoctor.resources.sweep import by_key, unswept

_MAY_NOT_BE_APPLIED = "kustomize.toolkit.fluxcd.io/ssa", "kustomize.toolkit.fluxcd.io/reconcile"


class Dropped(NamedTuple):
    deleted: frozenset[Key]
    kept: frozenset[Key]
    moved: dict[Key, Incoming]  # those of either that another release of the stream has now
    guarded: frozenset[Key] = frozenset()  # of `deleted`: the tool halts until someone says yes


@derived
def dropped(snapshot: Snapshot, part: Part) -> Dropped:
    """`part` is one of `replacing`."""
    applier, installation = applier_of_part(snapshot, part), part.installation
    if not installation:
        return Dropped(frozenset(), frozenset(), {})
    absent, moved = _lacking(snapshot, part, installation.members | installation.followers.keys())
    lacking, old = absent & installation.members, old_manifests_of(snapshot, part.old)
    if first := uninstalled_first(snapshot, part):
        deleted = frozenset(_marks_of(snapshot, first.objects | first.hooks, old))
        return Dropped(deleted, frozenset(_marks_of(snapshot, lacking - deleted, old)), moved)
    if not lacking or _outlives_its_definition(snapshot, part):
        return Dropped(frozenset(), frozenset(), {})
    marks = _marks_of(snapshot, absent, old)
    fates = {key: applier.fate_if_dropped(ObjectRef(*key), *each) for key, each in marks.items()}
    pruned = {key for key in lacking - installation.spared if fates.get(key, "kept") != "kept"}
    deleted = frozenset(pruned).union(
        key
        for key, maker in installation.followers.items()
        if maker in pruned and fates.get(key, "kept") != "kept"
        if applier.orphans or holds_data(ObjectRef(*key))  # the others go with their makers anyway
    )
    left = (lacking & marks.keys()) - deleted - _hooks(snapshot, part)
    return Dropped(
        deleted,
        frozenset(left),
        {key: item for key, item in moved.items() if key in marks},
        frozenset(key for key in deleted if fates[key] == "deleted-once-confirmed"),
    )


def _outlives_its_definition(snapshot: Snapshot, part: Part) -> bool:
    """It has left the repository, but what has deployed it does not prune it."""
    deployment = snapshot.options.change.deployments.get(part.bundle.deployer or "")
    if not (deployment and deployment.is_removed and deployment.maker):
        return False
    own = deployment.definition
    makers = (each for each in replacing(snapshot) if each.bundle.deployer == deployment.maker)
    pruned = (key for each in makers for key in dropped(snapshot, each).deleted)
    return not any(key[:2] == (own.group, own.kind) and key[3] == own.name for key in pruned)


def _hooks(snapshot: Snapshot, part: Part) -> set[Key]:
    return {
        each.ref.key
        for each in part.items
        if applier_of(snapshot, each).hook or each.manifest.applied_by
    }


def _is_only_a_hooks(item: Incoming) -> bool:
    return item.manifest.applied_by is not None and not item.manifest.from_crds_folder


def _lacking(
    snapshot: Snapshot, part: Part, members: Set[Key]
) -> tuple[set[Key], dict[Key, Incoming]]:
    """Those that its own manifests lack, and the manifests of other releases that have them."""
    is_helms = applier_of_part(snapshot, part).tool == "helm"
    old = old_manifests_of(snapshot, part.old)
    lacking = set(members) - {e.ref.key for e in old if is_helms and e.manifest.from_crds_folder}
    own, moved = set(map(id, part.items)), {}
    for key in sorted(lacking, key=str):
        for each in _by_address(snapshot).get(_address(snapshot, key, part.home), ()):
            if id(each) not in own and _is_apart(snapshot, part, each):
                if _takes_over_first(snapshot, part, each):
                    lacking.discard(key)
                elif not _had(snapshot, each, key):
                    moved[key] = each
            elif not _is_set_aside(snapshot, each):
                lacking.discard(key)
    return lacking, moved


def _takes_over_first(snapshot: Snapshot, giver: Part, item: Incoming) -> bool:
    """Flux prunes only what still has its labels, and to apply an object changes them."""
    deployment = snapshot.options.change.deployments.get(giver.bundle.deployer or "")
    marks = {*item.manifest.marks("labels"), *item.manifest.marks("annotations")}
    is_first = bool(deployment and item.manifest.deployer in deployment.follows)
    return is_first and marks.isdisjoint(_MAY_NOT_BE_APPLIED)


def _is_set_aside(snapshot: Snapshot, item: Incoming) -> bool:
    """What becomes a hook, or moves to Helm's crds/, is no longer part of the installation."""
    applier = applier_of(snapshot, item)
    is_helms = applier_of_part(snapshot, part_of(snapshot, item)).tool == "helm"
    is_in_folder = is_helms and item.manifest.from_crds_folder
    return is_in_folder or _is_only_a_hooks(item) or bool(applier.tool and applier.hook)


@derived
def removal_of_dropped(
    snapshot: Snapshot, part: Part, also: frozenset[Key] = frozenset()
) -> Removal | None:
    deleted, installation = dropped(snapshot, part).deleted, part.installation
    if not (installation and deleted) or snapshot.options.change.offline:
        return None
    applier = applier_of_part(snapshot, part)
    pruning = replace(installation, objects=deleted, hooks=frozenset(), to_keep=applier.to_keep)
    installation = uninstalled_first(snapshot, part) or replace(pruning, orphans=applier.orphans)
    return simulate(snapshot, replace(installation, objects=installation.objects | also))


def is_doomed(snapshot: Snapshot, key: Key) -> bool:
    known = (each for each in replacing(snapshot) if each.basis != "suspected")
    removals = (removal_by_applying(snapshot), *(removal_of_dropped(snapshot, e) for e in known))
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
    snapshot: Snapshot, keys: Set[Key], old: list[Incoming]
) -> dict[Key, tuple[Marks, Marks]]:
    """The labels and annotations of those that exist. The tools go by the live object."""
    if snapshot.options.change.offline:
        marks = {each.ref.key: each.manifest.marks for each in old if each.ref.key in keys}
        return {key: (of("labels"), of("annotations")) for key, of in marks.items()}
    snapshot.need(SWEEP)
    live = {key: by_key(snapshot)[key].metadata for key in keys & by_key(snapshot).keys()}
    # What --exclude hides leaves the run complete, so a claim must not pass for gone.
    excluded = {each for each, why in unswept(snapshot).items() if why == "excluded"}
    refs = (ObjectRef(*key) for key in keys)
    live |= {
        e.key: Metadata() for e in refs if holds_data(e) and snapshot.discovery.of(e) in excluded
    }
    return {key: (meta.labels, meta.annotations) for key, meta in live.items()}
