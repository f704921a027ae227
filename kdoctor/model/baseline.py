"""The findings of an earlier report, which a gate accepts for now."""

from typing import NamedTuple

from msgspec import Struct

from kdoctor.model.rules import Ignore


class InBaseline(Ignore, frozen=True):
    """Stands for a rule, where a finding is ignored because the baseline has it."""


class Known(NamedTuple):
    rank: int  # of its severity
    uid: str | None
    code: str
    said: frozenset[str]  # its message and evidence


class ClusterBaseline(Struct, frozen=True):
    context: str
    server: str
    findings: dict[str, Known]  # by id


class Baseline(Struct, frozen=True):
    file: str
    clusters: tuple[ClusterBaseline, ...]
