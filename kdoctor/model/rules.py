"""What a team's own files teach kdoctor: finalizers, findings to ignore, and a baseline."""

import re
from datetime import date
from typing import Any, Literal

from msgspec import Struct

from kdoctor.model.findings import Severity
from kdoctor.model.refs import ObjectRef

Risk = Literal["bookkeeping", "leaks-in-cluster", "leaks-external", "data-loss", "kubernetes"]


class KnownFinalizer(Struct, frozen=True, rename="camel", forbid_unknown_fields=True):
    """An entry of the finalizer catalogue."""

    name: str  # a glob
    risk: Risk
    owner: str = "its controller"
    cleanup: str = ""  # completes "Its controller ..."
    if_stripped: str = ""  # completes "Without that, ..."
    only_if: str = ""  # `annotation=value`: objects without it carry no risk
    destructive: bool = False  # the cleanup deletes or wipes something when it runs
    out_of_sight: bool = False  # managed control planes run this controller outside the cluster
    runs_as: tuple[str, ...] = ()  # globs for the controller's workload name
    siblings: tuple[str, ...] = ()  # globs for workloads that have its rights, but are not it
    kinds: tuple[str, ...] = ()  # globs for `Kind` or `Kind.group`; on other kinds it is unknown
    source: str = ""  # where the cleanup can be read


class Ignore(Struct, frozen=True, forbid_unknown_fields=True):
    """A rule that silences findings. Every given glob must match."""

    reason: str = ""
    until: date | None = None
    check: str | None = None
    code: str | None = None
    kind: str | None = None
    namespace: str | None = None
    name: str | None = None
    finalizer: str | None = None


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
    """The findings of an earlier report, which a gate accepts for now."""

    file: str
    clusters: tuple[ClusterBaseline, ...]


def unnumbered(finding_id: str) -> str:
    """An object's second warning becomes its first once the first is cured."""
    return re.sub(r"[:#]\d+$", "", finding_id)
