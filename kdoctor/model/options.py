"""What the user asked for, from flags and the configuration file together."""

import re
import shlex
from datetime import date, timedelta
from typing import Literal

from msgspec import Struct

from kdoctor.model.manifest import Manifest
from kdoctor.model.refs import ObjectRef

Risk = Literal["bookkeeping", "leaks-in-cluster", "leaks-external", "data-loss", "kubernetes"]

_HELM_SPELLING = {
    "--kubeconfig": "--kubeconfig",
    "--context": "--kube-context",
    "--as": "--kube-as-user",
    "--as-group": "--kube-as-group",
}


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


class Options(Struct, frozen=True, kw_only=True):
    """Everything besides the cluster's state that decides what is found."""

    stuck_after: timedelta = timedelta(minutes=5)
    namespace: str | None = None  # narrows what is read and reported
    home: str | None = None  # where manifests go and releases live, if the user said
    skip: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    ignore: tuple[Ignore, ...] = ()
    finalizers: tuple[KnownFinalizer, ...] = ()
    require_crds: tuple[str, ...] = ()
    require_apis: tuple[str, ...] = ()
    manifests: tuple[Manifest, ...] = ()
    target_minor: int | None = None
    uninstall: str | None = None
    subject: ObjectRef | None = None  # `why`: examine it as if it were being deleted
    try_repairs: bool = False  # `why` and `fix`: dry-run finalizer removals to find refusals
    include_live: bool = False  # `fix` may take finalizers off live objects
    flags: tuple[tuple[str, str], ...] = ()  # given flags that a suggested command must repeat

    def command(self, program: str, *words: str, namespace: str | None = None) -> str:
        """A shell command for the same cluster, in which each word stays one literal word."""
        line = [program, *words, *(["-n", namespace] if namespace else [])]
        for flag, value in self.flags:
            if program == "kdoctor":
                line += [flag, value]
            elif flag in _HELM_SPELLING:
                line += [_HELM_SPELLING[flag] if program == "helm" else flag, value]
        # A CI system would obey `##vso[` in its log. A word with a # is always in single quotes.
        return re.sub(r"#(?=#\w*\[)", "#''", shlex.join(line))
