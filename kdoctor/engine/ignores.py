"""Which findings the configuration and the baseline silence."""

from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

from kdoctor.engine.same_cluster import is_same_object, reports_to_compare
from kdoctor.engine.same_fault import is_same_fault
from kdoctor.model.findings import LinkedFinding
from kdoctor.model.rules import ClusterBaseline, Ignore, InBaseline, Recorded, unnumbered
from kdoctor.model.snapshot import Snapshot
from kdoctor.model.words import some


def rule_for(snapshot: Snapshot, finding: LinkedFinding) -> Ignore | None:
    rules = (rule for rule in snapshot.options.ignore if not is_expired(snapshot, rule))
    rule = next((rule for rule in rules if _matches(rule, finding)), None)
    if rule or not (baseline := snapshot.options.baseline):
        return rule
    for report, recorded in _records_of(snapshot, finding):
        if is_same_fault(finding, recorded, report.has_same_wording):
            return InBaseline(reason=f"in the baseline {baseline.file}")
    return None


def baseline_notes(snapshot: Snapshot, reported: Sequence[LinkedFinding]) -> Iterator[str]:
    """Why the baseline does not silence what one would expect it to."""
    if not (baseline := snapshot.options.baseline):
        return
    alarms = [each for each in reported if each.severity != "info"]
    if grown := [each.object for each in alarms if any(_records_of(snapshot, each))]:
        yield f"Worse than in the baseline, or a different problem: {some(dict.fromkeys(grown))}."
    ours = [each for each, is_ours in reports_to_compare(snapshot) if is_ours]
    here = snapshot.cluster
    namesake = next((each for each in baseline.clusters if each.context == here.context), None)
    if namesake and namesake not in ours and reported:
        yield (
            f"The baseline seems to be of another cluster with this context's name, at "
            f"{namesake.server}, so it excuses no live object. Write one for this cluster."
        )
    elif namesake and namesake.server != here.server and not (namesake.uid and here.uid):
        yield f"The baseline was made at another address, {namesake.server}. Is it this cluster's?"
    elif reported and not namesake and not any(each.server == here.server for each in ours):
        contexts = some(each.context or "--offline" for each in baseline.clusters) or "none"
        yield f"The baseline {baseline.file} has no report of this context. It has: {contexts}."
    known = (e for e in alarms if any(unnumbered(e.id) in report.findings for report in ours))
    if anew := [each.object for each in known if not any(_records_of(snapshot, each))]:
        yield f"Created again since the baseline was made: {some(dict.fromkeys(anew))}."


def _records_of(
    snapshot: Snapshot, finding: LinkedFinding
) -> Iterator[tuple[ClusterBaseline, Recorded]]:
    """What the baseline has on the same part of the very same object."""
    for report, is_ours in reports_to_compare(snapshot):
        for recorded in report.findings.get(unnumbered(finding.id), ()):
            if is_same_object(snapshot, finding, recorded, report, is_ours):
                yield report, recorded


def is_expired(snapshot: Snapshot, rule: Ignore) -> bool:
    return rule.until is not None and rule.until < snapshot.now.date()


def _matches(rule: Ignore, finding: LinkedFinding) -> bool:
    pairs = [
        (rule.check, finding.check),
        (rule.code, finding.code),
        (rule.kind, finding.object.kind),
        (rule.namespace, finding.object.namespace),
        (rule.name, finding.object.name),
        (rule.finalizer, finding.details.get("finalizer")),
    ]
    return all(
        glob is None or (value is not None and fnmatchcase(str(value), glob))
        for glob, value in pairs
    )
