"""Why the helm or kubectl command that `preflight` was given would stop with an error."""

from collections.abc import Iterator

from kdoctor.checks import helm, manifests
from kdoctor.checks.manifests.chart.crds_folder import needed_crds
from kdoctor.checks.preflight import deletions, drains, releases
from kdoctor.model.check import Check, Code
from kdoctor.model.findings import Finding, Fix, Passed, Result, Unread
from kdoctor.model.preflight import CommandRefusal
from kdoctor.model.snapshot import Snapshot
from kdoctor.model.words import quoted

REFUSED = "command-refused"
CODES = {
    REFUSED: Code(
        "Helm or kubectl itself would stop with an error: the chart or the kustomization fails to "
        "render, the release is not in a state for the command, what it names does not exist, the "
        "server refuses to delete it, or a drain lacks a flag that the node's pods need.",
        "Correct what the program's own words point at, and run `kdoctor preflight` again.",
    ),
}


def run(snapshot: Snapshot) -> Iterator[Result]:
    change = snapshot.options.change
    if not (preflight := change.preflight):
        return
    refusals = [*preflight.refusals, *releases.refusals(snapshot)]
    if deleting := preflight.deleting:
        refusals += deletions.nothing_to_delete(snapshot, deleting)
        yield from deletions.refused_deletions(snapshot, deleting)
        if not (deleting.objects or deleting.releases or refusals or preflight.gaps):
            yield Passed("The command selects no objects, so it would delete nothing.")
    if preflight.draining:
        refusals += drains.refusals(snapshot, preflight.draining)
    yield from preflight.gaps
    if not any(isinstance(each, Unread) for each in preflight.gaps):
        yield from releases.unread(snapshot)
    yield from (_finding(snapshot, each) for each in refusals)


def _finding(snapshot: Snapshot, refusal: CommandRefusal) -> Finding:
    # Helm holds the chart's objects against the CRDs that it passes over.
    stale = needed_crds(snapshot) if "unable to build" in refusal.quote else []
    program = "Helm" if refusal.object.kind == "Release" else "kubectl"
    return Finding(
        code=REFUSED,
        severity="error",
        object=refusal.object,
        location=refusal.location,
        message=refusal.message,
        evidence=(f"{program} says {quoted(refusal.quote)}",) if refusal.quote else (),
        blocked_by=(*refusal.causes, *stale),
        fix=Fix.manual(refusal.cure) if refusal.cure and not stale else None,
    )


CHECK = Check(
    name="preflight",
    summary="Why Helm or kubectl itself would refuse the command given to `preflight`.",
    codes=CODES,
    run=run,
    instead_of_fix="Put `kdoctor preflight` before your helm or kubectl command.",
    upstream=(manifests.CHECK.name, helm.CHECK.name),
    works_offline=True,
    implied_by=lambda change, _: change.preflight is not None,
)
