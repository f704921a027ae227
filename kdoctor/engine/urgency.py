"""Which findings are root causes, and which of those to deal with first."""

from collections.abc import Mapping, Sequence
from typing import get_args

from kdoctor.model.findings import RANK, Harm, LinkedFinding

_NARROWNESS = {harm: place for place, harm in enumerate(get_args(Harm))}


def root_causes(findings: Sequence[LinkedFinding]) -> list[LinkedFinding]:
    """An error whose only cause is mere news is one too, since it must not hide beneath that."""
    severity = {finding.id: finding.severity for finding in findings}
    return [each for each in findings if each.severity not in map(severity.get, each.caused_by)]


def widest_harms(findings: Sequence[LinkedFinding]) -> dict[str, Harm]:
    """By id, with the harm of its symptoms. No finding may precede one of its causes."""
    harms = {finding.id: finding.harm for finding in findings}
    for finding in reversed(findings):
        for cause in harms.keys() & finding.caused_by:
            harms[cause] = min(harms[cause], harms[finding.id], key=_NARROWNESS.__getitem__)
    return harms


def urgency(finding: LinkedFinding, harms: Mapping[str, Harm]) -> tuple[int, bool, int]:
    """Sorts the worst first, and among those lost data, and then the widest harm."""
    return -RANK[finding.severity], not finding.comes_first, _NARROWNESS[harms[finding.id]]
