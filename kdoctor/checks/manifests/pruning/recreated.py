"""What is deleted although the manifests have it: hooks, what is forced, and spare claims."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from kdoctor.checks.manifests.apply.dry_runs import why_not_in_place
from kdoctor.checks.manifests.input.incoming import applier_of, incoming
from kdoctor.checks.manifests.input.placing import Incoming, live_metadata
from kdoctor.checks.manifests.pruning.scaling import spare_claims
from kdoctor.facts.deletion.simulation import Removal, simulate
from kdoctor.facts.installations.installation import Installation
from kdoctor.model.findings import Fix
from kdoctor.model.queries import SWEEP, Objects
from kdoctor.model.refs import Key, ObjectRef
from kdoctor.model.shapes import KubeObject
from kdoctor.model.snapshot import Snapshot, all_of, derived
from kdoctor.resources.rbac import RBAC_GROUP

# Charts make such hooks anew at every upgrade, and to follow each would take a sweep.
_USUAL_HOOKS = ("Job", "Pod", "ServiceAccount", "ConfigMap", "Secret", "NetworkPolicy")


class Deletion(NamedTuple):
    item: Incoming  # the manifest that causes it
    why: str  # a clause
    cure: Fix
    comes_back: bool
    evidence: tuple[str, ...] = ()


@derived
def deleted_by_applying(snapshot: Snapshot) -> dict[Key, Deletion]:
    return dict(all_of(_deletions(snapshot, each) for each in incoming(snapshot)))


@derived
def removal_by_applying(snapshot: Snapshot) -> Removal | None:
    deleted = deleted_by_applying(snapshot)
    return removal_of(snapshot, deleted) if deleted else None


def removal_of(snapshot: Snapshot, keys: Iterable[Key]) -> Removal:
    snapshot.need(SWEEP)
    ref = ObjectRef("", "Manifests", None, "-")
    # The tool makes these again, so they are no loss where a CRD or a namespace takes them.
    own = frozenset(each.ref.key for each in incoming(snapshot))
    whole = Installation(ref=ref, title="", noun="change", objects=frozenset(keys), records=own)
    return simulate(snapshot, whole)


def _deletions(snapshot: Snapshot, item: Incoming) -> Iterator[tuple[Key, Deletion]]:
    if item.is_reinstalled or not live_metadata(snapshot, item):
        return
    if deletion := _as_a_hook(snapshot, item) or _by_force(snapshot, item):
        yield item.ref.key, deletion
    elif claims := spare_claims(snapshot, item):
        why = f"{item.ref} would end some of its pods, and its whenScaled is Delete"
        cure = Fix.manual("Keep its replicas and ordinals, or set whenScaled to Retain")
        yield from ((each.ref.key, Deletion(item, why, cure, comes_back=False)) for each in claims)


def _as_a_hook(snapshot: Snapshot, item: Incoming) -> Deletion | None:
    applier, ref = applier_of(snapshot, item), item.ref
    hook = applier.hook
    if not (hook and (hook.deleted_first or (hook.deleted_afterwards and not hook.is_created))):
        return None
    if is_a_usual_hook(snapshot, item):
        return None
    how = "once it has run" if hook.deleted_afterwards else "and creates it anew"
    why = f"{ref} is a hook, so {applier.title} deletes it {how}"
    cure = Fix.manual("Take off its hook annotation, or give the hook another name")
    return Deletion(item, why, cure, comes_back=not hook.deleted_afterwards)


def is_a_usual_hook(snapshot: Snapshot, item: Incoming) -> bool:
    live, ref = live_metadata(snapshot, item), item.ref
    if not (live and any(key.endswith("/hook") for key in live.annotations)):
        return False
    is_of_a_usual_kind = ref.kind in _USUAL_HOOKS or ref.group == RBAC_GROUP
    return is_of_a_usual_kind and live.uid not in _owners_of_claims(snapshot, ref.namespace)


@derived
def _owners_of_claims(snapshot: Snapshot, home: str | None) -> set[str]:
    query = Objects("persistentvolumeclaims", KubeObject, home, optional="what hooks own")
    claims = snapshot.objects(query) if home else ()
    return {owner.uid for each in claims for owner in each.metadata.owner_references}


def _by_force(snapshot: Snapshot, item: Incoming) -> Deletion | None:
    applier = applier_of(snapshot, item)
    does = f"{applier.title} deletes {item.ref} and creates it anew"
    if applier.recreates == "always":
        cure = Fix.manual(applier.to_stop_recreating)
        return Deletion(item, f"{does} at every sync, changed or not", cure, comes_back=True)
    if applier.recreates and (refusal := why_not_in_place(snapshot, item)):
        look = snapshot.options.kubectl("get", item.ref, "-o", "yaml")
        notes = (f"{applier.to_stop_recreating}, to have the change refused instead.",)
        cure = Fix.manual("Keep the field as it is in the cluster", look, notes)
        why = f"{does}, since the server refuses the change"
        return Deletion(item, why, cure, comes_back=True, evidence=(refusal,))
    return None
