"""Every finalizer in the cluster, and what stands in the way of removing it."""

from collections import Counter
from collections.abc import Iterator
from typing import Literal, NamedTuple

from kdoctor.facts.admission.matching import gates, may_be_gated
from kdoctor.facts.controllers.verdict import Verdict, verdict_on
from kdoctor.facts.objects.catalogue import known_on
from kdoctor.facts.objects.deletion_state import Deletion, deletion_of, waits_for_pods
from kdoctor.model.findings import Blocker, Fix
from kdoctor.model.queries import DryRun
from kdoctor.model.rules import KnownFinalizer
from kdoctor.model.shapes import Entry
from kdoctor.model.snapshot import Snapshot, derived, for_each
from kdoctor.operations import RemoveFinalizer
from kdoctor.resources.crds import CLEANUP_FINALIZER
from kdoctor.resources.namespaces import CONTENT_FINALIZER, NAMESPACES
from kdoctor.resources.sweep import by_uid

# Enough to find a refusal. `fix` dry-runs every step again before it writes.
_TRIALS_PER_KIND = 20


class Hold(NamedTuple):
    """One finalizer on one object."""

    entry: Entry
    finalizer: str
    section: Literal["metadata", "spec"]
    known: KnownFinalizer | None
    deletion: Deletion | None
    is_next: bool  # it is live only until the pods of its namespace have gone

    @property
    def by_kubernetes(self) -> bool:
        return self.known is not None and self.known.risk == "kubernetes"

    @property
    def stays(self) -> bool:
        return not (self.deletion or self.is_next)

    @property
    def removal(self) -> RemoveFinalizer:
        return RemoveFinalizer(self.entry.ref, self.finalizer, self.section, self.stays)

    @property
    def part(self) -> str:
        return self.finalizer if self.section == "metadata" else f"spec:{self.finalizer}"


@derived
def holds(snapshot: Snapshot) -> list[Hold]:
    """All but the two finalizers that the `namespaces` and `crds` checks speak for."""
    return [
        Hold(
            entry,
            finalizer,
            section,
            known_on(snapshot, entry.resource, finalizer),
            deletion_of(snapshot, entry),
            waits_for_pods(snapshot, entry),
        )
        for entry, section, finalizers in _finalizer_lists(snapshot)
        for finalizer in dict.fromkeys(finalizers)
        if finalizer != CLEANUP_FINALIZER and (section, finalizer) != ("spec", CONTENT_FINALIZER)
    ]


def _finalizer_lists(
    snapshot: Snapshot,
) -> Iterator[tuple[Entry, Literal["metadata", "spec"], tuple[str, ...]]]:
    for entry in snapshot.entries:
        if entry.metadata.finalizers:
            yield entry, "metadata", entry.metadata.finalizers
    for namespace in snapshot.objects(NAMESPACES):
        foreign = set(namespace.spec.finalizers) - {CONTENT_FINALIZER}
        if foreign and (swept := by_uid(snapshot).get(namespace.metadata.uid)):
            yield swept, "spec", namespace.spec.finalizers


def verdicts_by_kind(snapshot: Snapshot) -> list[Verdict]:
    """For each type and finalizer, the verdict on one object."""
    kinds = {
        (each.entry.resource.name, each.finalizer): each
        for each in holds(snapshot)
        if not each.by_kubernetes
    }
    return for_each(lambda each: verdict_on(snapshot, each.entry, each.finalizer), kinds.values())


@derived
def removal_trials(snapshot: Snapshot) -> dict[RemoveFinalizer, DryRun]:
    """Dry runs for `why`, `fix` and overdue deletions, and where match conditions leave doubt."""
    inquiry = snapshot.options.inquiry
    tried: Counter[tuple[str, str]] = Counter()
    trials = {}
    for hold in holds(snapshot):
        kind = hold.entry.resource.name, hold.finalizer
        asked_about = inquiry.subject and inquiry.subject.uid == hold.entry.metadata.uid
        if not hold.deletion or (tried[kind] >= _TRIALS_PER_KIND and not asked_about):
            continue
        if (
            inquiry.try_repairs
            or hold.deletion.overdue
            or may_be_gated(snapshot, hold.entry, "UPDATE")
        ):
            tried[kind] += 1
            trials[hold.removal] = DryRun(hold.removal)
    return trials


def removal_webhooks(snapshot: Snapshot, hold: Hold) -> tuple[Blocker, ...]:
    """The webhooks that must answer before anyone can remove the finalizer."""
    query = removal_trials(snapshot).get(hold.removal)
    if query and snapshot.trial(query).outcome == "accepted":
        return ()
    return tuple(gates(snapshot, hold.entry, "UPDATE", hold.removal.request[1]))


def recreate_namespace(snapshot: Snapshot, orphan: Entry) -> Fix:
    namespace = orphan.metadata.namespace or ""
    return Fix.manual(
        "Create the namespace again: until then its objects cannot be patched",
        snapshot.options.command("kubectl", "create", "namespace", namespace),
    )
