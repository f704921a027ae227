"""What a reader of one program's commands is given, and what it makes of a command."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from kdoctor.model.options import Change
from kdoctor.model.preflight import Access
from kdoctor.model.snapshot import Snapshot


@dataclass(frozen=True, kw_only=True)
class Setting:
    access: Access = field(repr=False)  # the command's own flags and kdoctor's, together
    namespace: str  # the command's, or else the context's
    cluster: Callable[[], Snapshot] | None  # its version and its APIs. None with --offline.
    offline_minor: int  # the Kubernetes version to render for, if there is no cluster
    is_minor_assumed: bool  # the user named none
    offline_apis: Callable[[set[str]], set[str]]  # what that serves, given what Helm assumes
    seconds: float | None  # for each program that is started
    scratch: Path  # a private folder that goes with the run


@dataclass(frozen=True)
class Proposal:
    change: Change
    values: frozenset[str] = field(default=frozenset(), repr=False)  # to keep out of the report
