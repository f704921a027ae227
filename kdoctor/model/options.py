"""What the user asked for, from flags and the configuration file together."""

from datetime import timedelta
from typing import Literal

from msgspec import Struct

from kdoctor.model.addons import AddOn
from kdoctor.model.chart import HelmCommand, KubectlApply
from kdoctor.model.manifest import Manifest
from kdoctor.model.preflight import Deployment, Preflight
from kdoctor.model.refs import ObjectRef
from kdoctor.model.rules import Baseline, Ignore, KnownFinalizer
from kdoctor.model.shell import Flags, command_line

Tool = Literal["helm", "helm3", "helm4", "kubectl", "server-side", "argocd", "flux"]


class Change(Struct, frozen=True, kw_only=True):
    """What is about to happen to the cluster, and what that requires."""

    home: str | None = None  # where manifests go and releases live, if the user said
    files: tuple[str, ...] = ()  # what -f names, which may hold no manifest that can be read
    manifests: tuple[Manifest, ...] = ()
    replaces: tuple[str, ...] = ()  # installations, or "none"; by default they are inferred
    replaced: dict[str, tuple[Manifest, ...]] = {}  # what the paths among `replaces` hold
    applier: Tool | None = None
    command: HelmCommand | KubectlApply | None = None  # what `preflight` is put before
    preflight: Preflight | None = None  # and what else that command and its program have told
    deployments: dict[str, Deployment] = {}  # by their manifests' `deployer`, and key in `replaced`
    followed: frozenset[str] = frozenset()  # GROUP/KIND or GROUP/*: `gitops` sees to their changes
    rehearse: bool = False  # replay the change on a throwaway API server
    offline: bool = False  # there is no cluster
    target_minor: int | None = None
    uninstall: str | None = None
    uninstalled: tuple[Manifest, ...] = ()  # what `uninstall` holds, if it is a path
    require_crds: tuple[str, ...] = ()
    require_apis: tuple[str, ...] = ()

    @property
    def has_requirements(self) -> bool:
        return bool(self.require_crds or self.require_apis)


class Inquiry(Struct, frozen=True, kw_only=True):
    """How `why` and `fix` look further than `check`."""

    subject: ObjectRef | None = None  # `why`: examine it as if it were being deleted
    try_repairs: bool = False  # dry-run finalizer removals and deletions, to find refusals
    include_live: bool = False  # `fix` may take finalizers off live objects
    clearing: tuple[str, ...] = ()  # finalizers that `fix` was told to take off every object


class Options(Struct, frozen=True, kw_only=True):
    """Everything besides the cluster's state that decides what is found."""

    stuck_after: timedelta = timedelta(minutes=5)
    namespace: str | None = None  # narrows what is read and reported
    skip: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    ignore: tuple[Ignore, ...] = ()
    baseline: Baseline | None = None
    finalizers: tuple[KnownFinalizer, ...] = ()
    addons: tuple[AddOn, ...] = ()
    harmless: tuple[str, ...] = ()  # finalizers that `fix --harmless` vouches for
    controller_removed: tuple[str, ...] = ()  # finalizers that `fix --uninstalled` names
    shutdown_wait: timedelta | None = None  # `fix --wait`
    change: Change = Change()
    inquiry: Inquiry = Inquiry()
    flags: Flags = ()  # given flags that a suggested command must repeat

    @property
    def is_only_a_look(self) -> bool:
        """No repair and no verdict on a change rests on what is found, so less may be read."""
        return not self.inquiry.try_repairs and self.change == Change(home=self.change.home)

    @property
    def reads_consistently(self) -> bool:
        """The watch cache may lack what was just written, which the next command would then hit.

        A survey of how the cluster stands, also for a later upgrade, takes that for its speed.
        """
        change = self.change
        is_for_a_command = change.manifests or change.files or change.uninstall or change.preflight
        return bool(self.inquiry.try_repairs or is_for_a_command)

    def command(self, program: str, *words: str, namespace: str | None = None) -> str:
        """A shell command for the same cluster."""
        return command_line(self.flags, program, words, namespace)

    def kubectl(self, verb: str, ref: ObjectRef, *words: str) -> str:
        """`verb` may be two words, such as `rollout restart`."""
        return self.command("kubectl", *verb.split(), ref.argument, *words, namespace=ref.namespace)

    def listing(self, ref: ObjectRef) -> str:
        """Lists the objects of its type beside it."""
        kind = ref.argument.partition("/")[0]
        return self.command("kubectl", "get", kind, namespace=ref.namespace)

    def why(self, ref: ObjectRef) -> str:
        return self.command("kdoctor", "why", ref.argument, namespace=ref.namespace)
