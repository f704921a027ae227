"""What the log of a finalizer's controller says about a deletion."""

from collections.abc import Sequence
from dataclasses import replace

from kdoctor.checks.controllers import operators
from kdoctor.facts.controllers.verdict import Verdict
from kdoctor.facts.deletion.holds import Hold, holds
from kdoctor.facts.workloads.complaints import complaint_about
from kdoctor.facts.workloads.health import CRASHES, failure_of
from kdoctor.model.cause import Cause
from kdoctor.model.findings import Blocker
from kdoctor.model.grouping import grouped
from kdoctor.model.logs.claims import Claim, Denied
from kdoctor.model.refs import Key, ObjectRef, Resource
from kdoctor.model.snapshot import Snapshot, derived, for_each, paired

_MOST_OBJECTS = 20  # of each finalizer, that a log is searched for
_MOST_WORKLOADS = 3


def what_they_log(
    snapshot: Snapshot, hold: Hold, controllers: Sequence[ObjectRef]
) -> tuple[Cause | None, Cause | None]:
    """About this very object since its deletion; and what keeps them from working at all."""
    ref, meta = hold.entry.ref, hold.entry.metadata
    is_searched = ref.key in _searched_for(snapshot) or snapshot.options.inquiry.subject

    def about_it() -> Cause | None:
        asked = controllers if is_searched else ()
        return complaint_about(snapshot, asked, ref, meta.deletion_timestamp)

    def in_general() -> Cause | None:
        return next(
            filter(None, (_failure(snapshot, e) for e in controllers[:_MOST_WORKLOADS])), None
        )

    own, general = for_each(lambda read: read(), (about_it, in_general))
    if own and general and own.says == general.says:
        return None, general
    return own, general


@derived
def _searched_for(snapshot: Snapshot) -> set[Key]:
    overdue = (each for each in holds(snapshot) if each.deletion and each.deletion.overdue)
    alike = grouped(overdue, lambda each: (each.entry.resource, each.finalizer)).values()
    return {each.entry.ref.key for group in alike for each in group[:_MOST_OBJECTS]}


@derived
def _failure(snapshot: Snapshot, controller: ObjectRef) -> Cause | None:
    failure = failure_of(snapshot, controller, True)
    return failure and replace(
        failure.cause,
        says=f"its controller {failure.cause.says}",
        blocked_by=(Blocker(controller, CRASHES),),
    )


def identified_by_log(snapshot: Snapshot, hold: Hold, verdict: Verdict) -> Verdict:
    """A controller that has lost its rights cannot be told by them, but its log names the type."""
    if verdict.state not in ("unknown", "gone"):
        return verdict
    return _denied_the_type(snapshot, hold.entry.resource, verdict.suspects) or verdict


@derived
def _denied_the_type(
    snapshot: Snapshot, resource: Resource, suspects: tuple[ObjectRef, ...]
) -> Verdict | None:
    others = operators.by_group(snapshot).get(resource.group, ())
    refs = list(dict.fromkeys((*suspects, *others)))[:_MOST_WORKLOADS]
    for ref, failure in paired(lambda each: failure_of(snapshot, each, True), refs):
        if failure.lack and any(_is_on(resource, each) for each in failure.lack.claims):
            evidence = f"{ref} is its controller, since it asks for types of that API group"
            return Verdict(
                "down" if failure.shows_as == "crashes" else "running", (evidence,), (ref,)
            )
    return None


def _is_on(resource: Resource, claim: Claim) -> bool:
    """Every controller asks for built-in types, so there only a write to this very type counts."""
    if not isinstance(claim, Denied) or claim.group != resource.group:
        return False
    is_a_write = claim.verb in ("update", "patch") and claim.resource == resource.plural
    return is_a_write or not resource.built_in
