"""What `preflight` has learnt from the user's command and its program, besides the manifests."""

from datetime import timedelta
from typing import Literal

from msgspec import Struct

from kdoctor.model.chart import Chart
from kdoctor.model.findings import Blocker, Unread, Untested
from kdoctor.model.manifest import Manifest
from kdoctor.model.refs import Key, Location, ObjectRef
from kdoctor.model.shapes import LabelSelector


class CommandRefusal(Struct, frozen=True, kw_only=True):
    """Helm or kubectl would stop with an error. No text holds a value of the chart."""

    object: ObjectRef
    location: Location | None = None
    message: str
    quote: str = ""  # the program's own words
    cure: str = ""
    causes: tuple[Blocker, ...] = ()  # findings that say it better


class Deleting(Struct, frozen=True, kw_only=True):
    """`helm uninstall` or `kubectl delete`."""

    program: Literal["helm", "kubectl"]
    words: tuple[str, ...]  # to repeat it, after the program; empty if it reads a pipe
    releases: tuple[str, ...] = ()
    objects: tuple[Key, ...] = ()
    must_exist: bool = True  # the objects
    orphans: bool = False
    no_hooks: bool = False


class Draining(Struct, frozen=True, kw_only=True):
    """`kubectl drain`."""

    nodes: tuple[str, ...] = ()
    selector: LabelSelector | None = None  # in place of their names
    pod_selector: LabelSelector = LabelSelector()
    force: bool = False
    ignores_daemon_sets: bool = False
    deletes_empty_dirs: bool = False
    evicts: bool = True  # or else it deletes the pods, whatever their budgets say
    grace_seconds: int | None = None
    timeout_seconds: float = 0
    skips_deleted_after: timedelta | None = None


class Deployment(Struct, frozen=True):
    """A Kustomization, a HelmRelease or an Application that `preflight gitops` has rendered."""

    definition: Manifest
    maker: str | None = None  # the one that defines it, as `Manifest.deployer` is written
    is_removed: bool = False  # and takes its objects along; only where there is no cluster
    unset: tuple[str, ...] = ()  # variables that it comes to use with no value and no default
    charts: tuple[Chart, ...] = ()  # with only those unknown keys that the old chart knew
    follows: tuple[str, ...] = ()  # those that are certain to have applied the change before it


class Preflight(Struct, frozen=True, kw_only=True):
    refusals: tuple[CommandRefusal, ...] = ()
    gaps: tuple[Unread | Untested, ...] = ()
    deleting: Deleting | None = None
    draining: Draining | None = None


class Access(Struct, frozen=True, kw_only=True):
    """The cluster and the identity that a command's own flags choose. Empty: the kubeconfig's."""

    kubeconfig: str = ""
    context: str = ""
    namespace: str = ""
    as_user: str = ""
    as_groups: tuple[str, ...] = ()
    as_uid: str = ""
    cluster: str = ""  # an entry of the kubeconfig, in place of the context's
    user: str = ""  # likewise
    server: str = ""
    certificate_authority: str = ""
    tls_server_name: str = ""
    insecure: bool = False
    token: str = ""
    client_certificate: str = ""
    client_key: str = ""
    username: str = ""
    password: str = ""
