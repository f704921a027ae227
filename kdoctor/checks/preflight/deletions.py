"""What `kubectl delete` or `helm uninstall` would fail to delete."""

from collections.abc import Iterator

from kdoctor.facts.admission.refusals import refuser
from kdoctor.facts.installations.deleting import absent, installation
from kdoctor.model.findings import Finding, Result, Unread, Untested
from kdoctor.model.grouping import grouped
from kdoctor.model.preflight import CommandRefusal, Deleting
from kdoctor.model.queries import SWEEP, DryRun
from kdoctor.model.snapshot import Snapshot
from kdoctor.model.words import some
from kdoctor.operations import DeleteObject
from kdoctor.resources.sweep import by_key

_TRIALS_PER_TYPE = 20


def nothing_to_delete(snapshot: Snapshot, deleting: Deleting) -> Iterator[CommandRefusal]:
    for ref in absent(snapshot, deleting) if deleting.must_exist and deleting.objects else ():
        yield CommandRefusal(
            object=ref,
            message=f"The command would fail, since {ref} does not exist.",
            cure="Check its name and namespace, or add --ignore-not-found",
        )


def _misplaced(snapshot: Snapshot, deleting: Deleting) -> Iterator[Unread]:
    """The command was read by discovery alone, which lags a CRD that was made anew."""
    for group, kind, is_inside in sorted(
        {(g, k, bool(home)) for g, k, home, _ in deleting.objects}
    ):
        resource = snapshot.discovery.of_kind(group, kind)
        if resource and resource.custom and resource.namespaced != is_inside:
            why = "discovery and its CRD disagree on whether it is namespaced, so try again"
            yield Unread(resource.name, "discovery", why)


def refused_deletions(snapshot: Snapshot, deleting: Deleting) -> Iterator[Result]:
    """By a dry run, as where a policy protects an object."""
    if not (going := installation(snapshot, deleting)):
        return
    snapshot.need(SWEEP)
    yield from _misplaced(snapshot, deleting)
    live = filter(None, map(by_key(snapshot).get, sorted(going.objects, key=str)))
    by_type = grouped(live, lambda each: each.resource)
    tried = [entry for alike in by_type.values() for entry in alike[:_TRIALS_PER_TYPE]]
    if rest := [entry.ref for alike in by_type.values() for entry in alike[_TRIALS_PER_TYPE:]]:
        limit = f"{_TRIALS_PER_TYPE} objects of a type get a dry run"
        yield Untested(None, "limit", f"whether {some(rest)} may be deleted, since only {limit}.")
    queries = {each.ref: DryRun(DeleteObject(each.ref)) for each in tried}
    snapshot.need(*queries.values())
    refused = (e for e in tried if snapshot.trial(queries[e.ref]).outcome == "refused")
    by_refuser = grouped(refused, lambda each: refuser(snapshot, queries[each.ref], each.resource))
    for who, entries in by_refuser.items():
        trial = snapshot.trial(queries[entries[0].ref])
        # What the command deletes first, or a hook, may change the refuser's mind.
        may_relent = (
            going.delete_hooks
            or (who.blocker and who.blocker.object.key in going.objects)
            or (trial.refusal.by == "webhook" and len(going.objects) > 1)
        )
        names = some(each.ref for each in entries)
        yield Finding(
            code="command-refused",
            severity="warning" if may_relent else "error",
            object=entries[0].ref,
            part="deletion",
            message=f"The deletion of {names} {'may' if may_relent else 'would'} be refused by "
            f"{who.name}.",
            evidence=(f"a dry run gives: {trial.message}",),
        )
