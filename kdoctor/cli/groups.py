"""The groups of flags that several commands share: which cluster, what to look at, what fails."""

from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Annotated

from msgspec import structs
from typer import Argument, Option

from kdoctor.cli import terminal
from kdoctor.cli.flags import ConfigFile, Exclude, duration, listed, require_namespace_name
from kdoctor.engine.registry import Registry, load_registry
from kdoctor.files.baseline import read_baseline
from kdoctor.files.config import Config, read_config
from kdoctor.files.no_cluster import NoCluster
from kdoctor.kube.client import Client
from kdoctor.kube.login import log_in
from kdoctor.kube.source import LiveCluster
from kdoctor.model.errors import KdoctorError
from kdoctor.model.options import Change, Options
from kdoctor.model.preflight import Access
from kdoctor.model.refs import split_requirement
from kdoctor.model.report import FailOn, Gate
from kdoctor.model.shell import Flags
from kdoctor.model.source import Progress, Source


@dataclass(frozen=True, kw_only=True)
class Connection:
    kubeconfig: Annotated[
        Path | None, Option(metavar="FILE", help="The kubeconfig, as in kubectl.")
    ] = None
    context: Annotated[str | None, Option(metavar="NAME", help="The context, as in kubectl.")] = (
        None
    )
    server: Annotated[str | None, Option(metavar="URL", help="The API server, as in kubectl.")] = (
        None
    )
    cluster: Annotated[str | None, Option(metavar="NAME", help="The cluster, as in kubectl.")] = (
        None
    )
    user: Annotated[str | None, Option(metavar="NAME", help="The user, as in kubectl.")] = None
    as_user: Annotated[str | None, Option("--as", metavar="USER", help="Impersonate a user.")] = (
        None
    )
    as_group: Annotated[
        list[str] | None, Option(metavar="GROUP", help="Impersonate a group. Repeatable.")
    ] = None
    request_timeout: Annotated[
        str,
        Option(
            metavar="DURATION",
            help="Limit for each request; 0 for none. Default: 30s.",
            show_default=False,
        ),
    ] = "30s"

    def __post_init__(self) -> None:
        duration("--request-timeout", self.request_timeout)  # a typo is not each context's fault
        if any(each in (self.server or "") for each in "@?"):  # suggested commands repeat it
            raise KdoctorError("--server takes a URL without a login or a query.")

    def with_access(self, access: Access) -> "Connection":
        return replace(
            self,
            kubeconfig=Path(access.kubeconfig) if access.kubeconfig else None,
            context=access.context or None,
            server=None,  # the command's own may hold a login
            cluster=access.cluster or None,
            user=access.user or None,
            as_user=access.as_user or None,
            as_group=list(access.as_groups),
        )

    def open(
        self,
        progress: Progress = terminal.progress,
        with_uid: bool = True,
        access: Access | None = None,
    ) -> LiveCluster:
        timeout = duration("--request-timeout", self.request_timeout).total_seconds()
        if not access and (self.server or self.cluster or self.user):
            access = Access(
                server=self.server or "", cluster=self.cluster or "", user=self.user or ""
            )
        login = log_in(self.kubeconfig, self.context, self.as_user, self.as_group or (), access)
        return LiveCluster(Client(login, timeout or None), progress, with_uid)

    @property
    def flags(self) -> Flags:
        return (
            *_given("--kubeconfig", self.kubeconfig),
            *_given("--context", self.context),
            *_given("--server", self.server),
            *_given("--cluster", self.cluster),
            *_given("--user", self.user),
            *_given("--as", self.as_user),
            *_given("--as-group", *self.as_group or ()),
        )


def source_of(live: LiveCluster | None, rehearse: bool) -> Source:
    """With no live cluster, that of --offline."""
    if not rehearse:
        return live or NoCluster()
    from kdoctor.kube.rehearsal import Rehearsing  # here, to keep the start quick

    return Rehearsing(live or NoCluster(), live.client if live else None, terminal.progress)


def _check_names(incomplete: str) -> list[str]:
    return [name for name in load_registry().checks if name.startswith(incomplete)]


@dataclass(frozen=True)
class Scope:
    checks: Annotated[
        list[str] | None, Argument(metavar="CHECK", hidden=True, autocompletion=_check_names)
    ] = None
    namespace: Annotated[
        str | None,
        Option(
            "--namespace",
            "-n",
            metavar="NAME",
            help="Only this namespace, and whatever blocks it.",
        ),
    ] = None
    _: KW_ONLY
    stuck_after: Annotated[
        str | None,
        Option(metavar="DURATION", help="Age at which a deletion is stuck. Default: 5m."),
    ] = None
    skip: Annotated[
        list[str] | None,
        Option(metavar="CHECK", help="Leave out a check. Repeatable.", autocompletion=_check_names),
    ] = None
    exclude: Exclude = None
    config_file: ConfigFile = None

    @cached_property
    def config(self) -> Config:
        return read_config(self.config_file)

    def options(self, registry: Registry, connection: Connection) -> Options:
        """These flags and the configuration file together."""
        config, names = self.config, listed(self.checks)
        skip = listed(self.skip, config.skip)
        registry.require(*names, *skip)
        if both := set(names) & set(listed(self.skip)):
            raise KdoctorError(f"The check {min(both)} is both named and skipped.")
        require_namespace_name(self.namespace)
        for requirement in config.require.apis:
            split_requirement(requirement)
        stuck_after = Options().stuck_after if config.stuck_after is None else config.stuck_after
        if self.stuck_after is not None:
            stuck_after = duration("--stuck-after", self.stuck_after)
        return Options(
            stuck_after=stuck_after,
            namespace=self.namespace,
            skip=tuple(name for name in skip if name not in names),
            exclude=listed(self.exclude, config.exclude),
            ignore=config.ignore,
            finalizers=config.finalizers,
            addons=config.addons,
            change=Change(require_crds=config.require.crds, require_apis=config.require.apis),
            flags=connection.flags
            + _given("--stuck-after", self.stuck_after)
            + _given("--config", self.config_file)
            + _given("--exclude", *self.exclude or ()),
        )


@dataclass(frozen=True, kw_only=True)
class Gating:
    fail_on: Annotated[
        FailOn | None,
        Option(metavar="SEVERITY", help="Exit 1 on error (the default), on warning, or never."),
    ] = None
    baseline: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="Ignore the findings of this earlier JSON report, unless they have grown worse.",
        ),
    ] = None
    allow_incomplete: Annotated[
        bool, Option("--allow-incomplete", help="Exit 0, not 3, if something cannot be read.")
    ] = False

    def added_to(self, options: Options) -> Options:
        baseline = read_baseline(self.baseline) if self.baseline else None
        return structs.replace(options, baseline=baseline)

    def gate(self, config: Config) -> Gate:
        return Gate(self.fail_on or config.fail_on or "error", self.allow_incomplete)


def _given(flag: str, *values: object) -> Flags:
    """The flag as a suggested command must repeat it."""
    return tuple((flag, str(value)) for value in values if value)
