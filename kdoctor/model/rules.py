"""What the configuration file can teach kdoctor: finalizers, and findings to ignore."""

from datetime import date
from typing import Literal

from msgspec import Struct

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
