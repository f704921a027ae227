"""Which findings the configuration silences."""

from fnmatch import fnmatchcase

from kdoctor.model.findings import LinkedFinding
from kdoctor.model.rules import Ignore
from kdoctor.model.snapshot import Snapshot


def rule_for(snapshot: Snapshot, finding: LinkedFinding) -> Ignore | None:
    rules = (rule for rule in snapshot.options.ignore if not is_expired(snapshot, rule))
    return next((rule for rule in rules if _matches(rule, finding)), None)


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
