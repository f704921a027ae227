"""What a fix's reach means for its grade, and for whether it can be undone."""

from collections.abc import Container
from dataclasses import replace as changed

from msgspec.structs import replace

from kdoctor.facts.controllers.verdict import verdict_on
from kdoctor.facts.deletion.foreground import FOREGROUND
from kdoctor.facts.deletion.reach import Cascade
from kdoctor.facts.objects.catalogue import guards_something, known_on
from kdoctor.model.findings import Fix
from kdoctor.model.migration import Migration
from kdoctor.model.operations import Operation
from kdoctor.model.refs import ObjectRef
from kdoctor.model.shapes import TOKEN_OF, Entry
from kdoctor.model.snapshot import Snapshot, derived, where
from kdoctor.resources.crds import CRDS, Crd, crds_by_name
from kdoctor.resources.data_kinds import data_in, holds_data

_RUN_ONCE = {"pods", "jobs.batch"}  # created again, they would run again
_RUN_SOMETHING = {
    *_RUN_ONCE,
    *("deployments.apps", "statefulsets.apps", "daemonsets.apps", "replicasets.apps"),
    *("replicationcontrollers", "cronjobs.batch", "nodes"),
}


def graded(fix: Fix, operation: Operation, found: Cascade) -> Fix:
    live = [*found.taken, *found.following]
    at_stake = {each.ref.key for each in where(lambda each: _matters(found, each), live)}
    older = tuple(_with_older_fields(found, operation))
    if at_stake or found.is_blind or (older and not operation.removes_object):
        fix = replace(fix, safety="risky", harmless_hint="")
    worst_first = sorted(found.taken, key=lambda each: each.ref.key not in at_stake)
    returns = operation.is_reversible(nothing_is_lost=fix.reversible) and _comes_back(found)
    is_whole = not (found.unseen or found.following or older)
    return replace(
        fix,
        reach=replace(changed(found, taken=worst_first).reach, older=older),
        reversible=returns and is_whole,
        undoable_in_part=returns and not is_whole,
    )


def _comes_back(found: Cascade) -> bool:
    """Whether creating it all again from the backups restores it."""
    # A finalizer's cleanup runs or hangs, and neither can be taken back.
    held = any(each.metadata.finalizers for each in found.taken)
    lost = (
        each.metadata.deletion_timestamp
        or each.ref.is_namespace
        or data_in(each.ref) == "storage"
        or each.resource.name in _RUN_ONCE
        or TOKEN_OF in each.metadata.annotations  # a token is valid only for the account's old uid
        for each in (*filter(None, [found.target]), *found.taken)
    )
    return not (held or any(lost))


def _with_older_fields(found: Cascade, operation: Operation) -> list[ObjectRef]:
    """Every write stores an object in the storage version, and its usual backup is read in that."""
    snapshot = found.seen_in
    if not (snapshot.options.inquiry.try_repairs and snapshot.asked(CRDS)):
        return []
    refs = (operation.target, *(each.ref for each in (*found.taken, *found.following)))
    types = ((ref, snapshot.discovery.of(ref)) for ref in refs)
    return [ref for ref, of in types if of and of.custom and str(ref) in _losses(snapshot, of.name)]


@derived
def _losses(snapshot: Snapshot, name: str) -> Container[str]:
    """The objects of a CRD that are known to lose a field."""
    crd = crds_by_name(snapshot).get(name, Crd())
    stored = crd.stale_versions
    if not stored or crd.storage_version not in crd.served_versions:
        return ()
    converted = stored if crd.converts_by_webhook else ()
    purpose = "which objects have fields that only an older version shows"
    query = Migration(name, None, purpose, stored, (), converted, version=crd.storage_version)
    losses = snapshot.answer(query).value
    return losses.fields if losses and not losses.unproved else ()


def _matters(found: Cascade, entry: Entry) -> bool:
    """Whether more goes with it than its backup holds."""
    return (
        holds_data(entry.ref)
        or entry.resource.name in _RUN_SOMETHING
        or any(_has_cleanup(found, entry, each) for each in entry.metadata.finalizers)
    )


def _has_cleanup(found: Cascade, entry: Entry, finalizer: str) -> bool:
    """Whether the finalizer stands for a cleanup that would run, or that should not be skipped."""
    snapshot, owner = found.seen_in, found.target
    known = known_on(snapshot, entry.resource, finalizer)
    if finalizer in (FOREGROUND, "orphan") or (known and known.risk == "bookkeeping"):
        return False
    if guards_something(known, entry.metadata) or (known and known.risk == "kubernetes"):
        return True
    cleanup_would_run = verdict_on(snapshot, entry, finalizer).state != "gone"
    if cleanup_would_run or known:
        return cleanup_would_run
    # Where the owner has the same unknown finalizer, one `--harmless` answers for both.
    if owner and finalizer in owner.metadata.finalizers:
        return known_on(snapshot, owner.resource, finalizer) is not None
    return True
