"""Read an earlier JSON report, of one context or of several, as a baseline."""

from pathlib import Path

from msgspec import UNSET, DecodeError, Struct, UnsetType, convert, json

from kdoctor.files.text import read_text
from kdoctor.model.errors import KdoctorError
from kdoctor.model.grouping import grouped
from kdoctor.model.operations import Json
from kdoctor.model.rules import Baseline, ClusterBaseline, Recorded, unnumbered
from kdoctor.model.version import VERSION


class _Cluster(Struct):
    context: str
    server: str
    uid: str | UnsetType | None = UNSET  # 0.2.0 lacks the key


class _Report(Struct, rename="camel"):
    cluster: _Cluster
    findings: list[Recorded]
    ignored: list[Recorded] = []
    kdoctor_version: str = ""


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
    cluster = report.cluster
    return ClusterBaseline(
        cluster.context,
        cluster.server,
        cluster.uid or None,
        has_same_wording=report.kdoctor_version == VERSION and cluster.uid is not UNSET,
        findings=grouped(accepted, lambda each: unnumbered(each.id)),
    )
