"""Turn flags and the configuration file into a connection and options."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

from kdoctor.cli.terminal import progress
from kdoctor.engine.registry import Registry
from kdoctor.files.config import Config
from kdoctor.kube.client import Client
from kdoctor.kube.login import log_in
from kdoctor.kube.source import LiveCluster
from kdoctor.model.errors import KdoctorError
from kdoctor.model.options import Change, Options
from kdoctor.model.refs import split_requirement
from kdoctor.model.words import parse_duration


def duration(flag: str, text: str) -> timedelta:
    try:
        return parse_duration(text)
    except ValueError as error:
        raise KdoctorError(f"{flag}: {error}.") from None


def listed(*groups: Iterable[str] | None) -> tuple[str, ...]:
    """Values of a repeatable flag and of the configuration together. `a,b` is two values."""
    words = (word.strip() for group in groups for value in group or () for word in value.split(","))
    return tuple(dict.fromkeys(filter(None, words)))


@dataclass(frozen=True)
class Connection:
    kubeconfig: Path | None
    context: str | None
    as_user: str | None
    as_groups: list[str] | None
    request_timeout: str

    def open(self) -> LiveCluster:
        timeout = duration("--request-timeout", self.request_timeout).total_seconds()
        login = log_in(self.kubeconfig, self.context, self.as_user, self.as_groups or ())
        return LiveCluster(Client(login, timeout or None), progress)

    @property
    def flags(self) -> list[tuple[str, str]]:
        given = [
            ("--kubeconfig", self.kubeconfig),
            ("--context", self.context),
            ("--as", self.as_user),
        ]
        given += [("--as-group", group) for group in self.as_groups or ()]
        return [(flag, str(value)) for flag, value in given if value]


@dataclass(frozen=True)
class Scope:
    """What `check`, `fix` and `why` look at."""

    names: tuple[str, ...]
    namespace: str | None
    stuck_after: str | None
    skip: list[str] | None
    exclude: list[str] | None
    config_file: Path | None

    def options(self, registry: Registry, config: Config, connection: Connection) -> Options:
        registry.require(*self.names, *listed(self.skip, config.skip))
        if both := set(self.names) & set(listed(self.skip)):
            raise KdoctorError(f"The check {min(both)} is both named and skipped.")
        if self.namespace is not None and not _is_a_name(self.namespace):
            raise KdoctorError(f"-n: {self.namespace!r} is not a namespace's name.")
        for requirement in config.require.apis:
            split_requirement(requirement)
        stuck_after = Options().stuck_after if config.stuck_after is None else config.stuck_after
        given = [("--stuck-after", self.stuck_after), ("--config", self.config_file)]
        given += [("--exclude", resource) for resource in self.exclude or ()]
        return Options(
            stuck_after=stuck_after
            if self.stuck_after is None
            else duration("--stuck-after", self.stuck_after),
            namespace=self.namespace,
            skip=tuple(name for name in listed(self.skip, config.skip) if name not in self.names),
            exclude=listed(self.exclude, config.exclude),
            ignore=config.ignore,
            finalizers=config.finalizers,
            change=Change(require_crds=config.require.crds, require_apis=config.require.apis),
            flags=(*connection.flags, *((flag, str(value)) for flag, value in given if value)),
        )


def _is_a_name(text: str) -> bool:
    return re.fullmatch(r"[a-z0-9]([a-z0-9-]*[a-z0-9])?", text) is not None
