"""Which findings the configuration and the baseline silence."""

from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

from kdoctor.model.baseline import ClusterBaseline, InBaseline, Known
from kdoctor.model.findings import RANK, LinkedFinding
from kdoctor.model.rules import Ignore
from kdoctor.model.snapshot import Snapshot, derived
from kdoctor.model.words import some

# One such finding stands for all that is wrong with a manifest, so its id does not tell them apart.
_COLLECTIVE = {
    *("manifest-rejected", "manifest-server-warning"),
    *("manifest-crd-drops-fields", "manifest-crd-rejects-objects"),
}


def rule_for(snapshot: Snapshot, finding: LinkedFinding) -> Ignore | None:
    rules = (rule for rule in snapshot.options.ignore if not is_expired(snapshot, rule))
    rule = next((rule for rule in rules if _matches(rule, finding)), None)
    baseline, known = snapshot.options.baseline, _known(snapshot, finding)
    if baseline and known and not rule and _is_no_worse(finding, known):
        return InBaseline(reason=f"in the baseline {baseline.file}")
    return rule


def _is_no_worse(finding: LinkedFinding, known: Known) -> bool:
    if RANK[finding.severity] != known.rank:
        return RANK[finding.severity] < known.rank
    says_more = finding.code in _COLLECTIVE and {finding.message, *finding.evidence} - known.said
    return finding.code == known.code and not says_more


def baseline_notes(snapshot: Snapshot, reported: Sequence[LinkedFinding]) -> Iterator[str]:
    """Why the baseline does not silence what one would expect it to."""
    if grown := [each.object for each in reported if _known(snapshot, each)]:
        yield f"Worse than in the baseline, or a different problem: {some(dict.fromkeys(grown))}."
    baseline = snapshot.options.baseline
    own = _own_baseline(snapshot)
    if own and own.server != snapshot.cluster.server:
        yield f"The baseline was made at another address, {own.server}. Is it this cluster's?"
    if baseline and reported and not own:
        contexts = some(each.context or "--offline" for each in baseline.clusters) or "none"
        yield f"The baseline {baseline.file} has no report of this context. It has: {contexts}."


def _known(snapshot: Snapshot, finding: LinkedFinding) -> Known | None:
    if not (baseline := snapshot.options.baseline):
        return None
    if own := _own_baseline(snapshot):
        return own.findings.get(finding.id)
    # A pod and a laptop know one cluster by different names, but its objects by the same uids.
    namesakes = filter(None, (each.findings.get(finding.id) for each in baseline.clusters))
    return next((each for each in namesakes if each.uid and each.uid == finding.object.uid), None)


@derived
def _own_baseline(snapshot: Snapshot) -> ClusterBaseline | None:
    baseline, cluster = snapshot.options.baseline, snapshot.cluster
    clusters = baseline.clusters if baseline else ()
    by_context = (each for each in clusters if each.context == cluster.context)
    by_server = (each for each in clusters if each.server == cluster.server)
    return next(by_context, None) or next(by_server, None)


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
