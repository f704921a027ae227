"""How safe it is to strip a finalizer, and what to know before doing it."""

import re
from collections.abc import Iterator

from kdoctor.facts.controllers.identity import groups_in_domain
from kdoctor.facts.controllers.verdict import Verdict
from kdoctor.facts.deletion.holds import Hold, recreate_namespace, removal_webhooks
from kdoctor.facts.installations import field_managers, parent_at
from kdoctor.facts.installations.owners import may_be_reverted_by
from kdoctor.facts.objects.catalogue import applies_to, guards_something, look_up
from kdoctor.model.findings import Fix
from kdoctor.model.shapes import Entry
from kdoctor.model.snapshot import Snapshot
from kdoctor.model.words import some
from kdoctor.resources.data_kinds import GUARDED_TYPES
from kdoctor.resources.namespaces import is_missing, namespaces_by_name
from kdoctor.resources.sweep import content_of, unswept

_CONTROLLER_NOTES = {
    "running": "Its controller is running, and may be at work.",
    "down": "Its controller is installed but not ready; starting it is the better fix.",
    "unknown": "Its controller may be running where kdoctor cannot see it.",
}
_WHEN_HARMLESS = (
    "Use `fix --harmless` only if you know that the cleanup can be skipped: it removes nothing "
    "outside the cluster, and protects no data."
)
_SAYS_SO = re.compile(r"(?i)(do.?not|dont|\bno|never|prevent|block).?(delet|remov)")
_HINTS = re.compile(r"(?i)protect|guard|keep")
# They have finalizers of their own, which the catalogue knows, and apply what people wrote.
_DEPLOYERS = re.compile(r"rancher|velero|Go-http-client")


def strip_fix(snapshot: Snapshot, hold: Hold, verdict: Verdict) -> Fix:
    meta = hold.entry.metadata
    if is_missing(snapshot, meta.namespace):
        return recreate_namespace(snapshot, hold.entry)
    risky = verdict.state != "gone" or guards_something(hold.known, meta)
    risky = risky or _leaks_elsewhere(snapshot, hold)
    reverted = () if hold.deletion else may_be_reverted_by(meta)
    return Fix(
        safety="risky" if risky or not hold.known else "routine",
        operation=hold.removal,
        notes=(*_loss_notes(snapshot, hold, verdict), *reverted),
        harmless_hint="" if risky or hold.known else _WHEN_HARMLESS,
        needs=() if hold.deletion else removal_webhooks(snapshot, hold),
        not_yet=namespace_not_empty(snapshot, hold),
        live=hold.deletion is None,
    )


def _leaks_elsewhere(snapshot: Snapshot, hold: Hold) -> bool:
    """No later check of this cluster would find what a GitOps parent leaves in another."""
    leaks = hold.known and hold.known.risk == "leaks-in-cluster"
    parent = parent_at(snapshot, hold.entry) if leaks else None
    return bool(parent and not parent.is_local(snapshot))


def namespace_not_empty(snapshot: Snapshot, hold: Hold) -> str:
    """A namespace that goes before its content leaves orphans."""
    if hold.entry.resource.name != "namespaces" or not hold.deletion:
        return ""
    namespace = namespaces_by_name(snapshot).get(hold.entry.metadata.name)
    if not namespace or not namespace.emptied or content_of(snapshot, namespace.name):
        return "the namespace is not empty yet"
    unread = [
        each.name
        for each, why in unswept(snapshot).items()
        if each.namespaced and why != "excluded"
    ]
    return f"the namespace may still hold {some(unread)}" if unread else ""


def _loss_notes(snapshot: Snapshot, hold: Hold, verdict: Verdict) -> Iterator[str]:
    known = hold.known
    if verdict.state != "gone":
        yield _CONTROLLER_NOTES[verdict.state]
    if _leaks_elsewhere(snapshot, hold):
        yield "It deploys to another cluster, so what it leaves there is out of kdoctor's sight."
    if not hold.entry.resource.honours_dry_run:
        yield "There will be no dry run, because an aggregated API might really apply it."
    if hold.finalizer in snapshot.options.harmless:
        yield from _passed_over(hold, verdict)
    if known is None:
        yield from _guard_notes(snapshot, hold)
        yield "The catalogue does not know this finalizer: any cleanup behind it is skipped."
    elif not look_up(hold.finalizer, snapshot.options.finalizers, hold.entry.resource):
        yield "The catalogue does not know this finalizer; --harmless lets its cleanup be skipped."
    elif not applies_to(known, hold.entry.metadata):
        yield f"Nothing is lost: the cleanup matters only on objects annotated {known.only_if}."
    else:
        cleanup = f"Normally its controller {known.cleanup}. " if known.cleanup else ""
        yield f"{cleanup}Without that, {known.if_stripped or f'the risk is {known.risk}'}."
        if verdict.state == "gone" and known.risk != "bookkeeping" and hold.deletion:
            yield (
                f"Reinstalling {known.owner} would run that cleanup, which is destructive."
                if known.destructive
                else f"Reinstalling {known.owner} is the better fix."
            )


def _passed_over(hold: Hold, verdict: Verdict) -> Iterator[str]:
    if hold.known and guards_something(hold.known, hold.entry.metadata):
        yield f"--harmless does not overrule the catalogue, which says: {hold.known.risk}."
    elif verdict.state != "gone":
        yield "--harmless makes this routine only once the controller is gone."


def _guard_notes(snapshot: Snapshot, hold: Hold) -> Iterator[str]:
    """A guard has no cleanup, so without these it would pass for harmless."""
    if guard := _guard_sign(snapshot, hold.entry, hold.finalizer):
        yield f"It looks like a guard that a person added against deletion: {guard}."
        if hold.deletion:
            yield "A deletion cannot be taken back, so first save the data that you need."


def _guard_sign(snapshot: Snapshot, entry: Entry, finalizer: str) -> str:
    """A clause, if a finalizer that the catalogue does not know looks like a guard."""
    if _SAYS_SO.search(finalizer):
        return "its name says so"
    resource, meta = entry
    adders = [each.manager for each in meta.managed_fields if each.added(finalizer)]
    by_people = all(
        field_managers.is_client(each)
        or field_managers.is_of_gitops(each)
        or _DEPLOYERS.match(each)
        for each in adders
    )
    if not by_people or groups_in_domain(snapshot, finalizer):
        return ""
    # Most ConfigMaps come from Git, and so does a finalizer that was not patched in.
    holds_data = resource.name in GUARDED_TYPES or (
        resource.name == "configmaps" and any(map(field_managers.is_by_hand, adders))
    )
    if not (holds_data or _HINTS.search(finalizer)):
        return ""
    return (
        f"{adders[0] if adders else 'no known controller'} added it, and no CRD belongs "
        "to its domain"
    )
