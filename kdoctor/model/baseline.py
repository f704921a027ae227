"""The findings of an earlier report, which a gate accepts for now."""

import re
from typing import Any

from msgspec import Struct

from kdoctor.model.findings import Severity
from kdoctor.model.refs import ObjectRef
from kdoctor.model.rules import Ignore


class InBaseline(Ignore, frozen=True):
    """Stands for a rule, where a finding is ignored because the baseline has it."""


class Recorded(Struct, frozen=True, rename="camel"):
    """A finding, as a report has it."""

    id: str
    severity: Severity
    object: ObjectRef
    code: str
    message: str
    evidence: tuple[str, ...] = ()
    details: dict[str, Any] = {}
    caused_by: tuple[str, ...] = ()
    baseline: bool = False


class ClusterBaseline(Struct, frozen=True):
    context: str
    server: str
    uid: str | None
    has_same_wording: bool  # this version of kdoctor wrote it
    findings: dict[str, list[Recorded]]  # by `unnumbered` id


class Baseline(Struct, frozen=True):
    file: str
    clusters: tuple[ClusterBaseline, ...]


def unnumbered(finding_id: str) -> str:
    """An object's second warning becomes its first once the first is cured."""
    return re.sub(r"[:#]\d+$", "", finding_id)
