"""Read an earlier JSON report, of one context or of several, as a baseline."""

from pathlib import Path

from msgspec import DecodeError, Struct, convert, json

from kdoctor.files.text import read_text
from kdoctor.model.baseline import Baseline, ClusterBaseline, Known
from kdoctor.model.errors import KdoctorError
from kdoctor.model.findings import RANK, Severity
from kdoctor.model.operations import Json
from kdoctor.model.refs import ObjectRef
from kdoctor.model.snapshot import Cluster


class _Finding(Struct):
    id: str
    severity: Severity
    object: ObjectRef
    code: str
    message: str
    evidence: tuple[str, ...] = ()
    baseline: bool = False


class _Report(Struct):
    cluster: Cluster
    findings: list[_Finding]
    ignored: list[_Finding] = []


def read_baseline(path: Path) -> Baseline:
    text = read_text(path)
    if not text.strip():
        raise KdoctorError(
            f"The baseline {path} is empty. If you redirect the output to this file, the shell "
            "empties it first. Write to another file."
        )
    try:
        stored = json.decode(text, type=Json)
        if (version := stored.get("schemaVersion", 1)) != 1:
            raise KdoctorError(
                f"The baseline {path} has schemaVersion {version!r}; upgrade kdoctor."
            )
        reports = convert(stored.get("reports", [stored]), list[_Report])
    except (DecodeError, RecursionError) as error:
        raise KdoctorError(
            f"The baseline {path} is not a report from `kdoctor check -o json`: {error}."
        ) from None
    return Baseline(str(path), tuple(map(_known_in, reports)))


def _known_in(report: _Report) -> ClusterBaseline:
    # What a rule ignored stays out, or the baseline would outlast the rule's `until`.
    accepted = (*report.findings, *(each for each in report.ignored if each.baseline))
    known = {
        e.id: Known(RANK[e.severity], e.object.uid, e.code, frozenset((e.message, *e.evidence)))
        for e in accepted
    }
    return ClusterBaseline(report.cluster.context, report.cluster.server, known)
