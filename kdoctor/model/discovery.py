"""The types that a cluster serves."""

from collections.abc import Container, Iterable
from functools import cached_property

from msgspec import Struct

from kdoctor.model.refs import ObjectRef, Resource, split_api_version


class Discovery(Struct, frozen=True, dict=True):
    """`resources` are in the server's order of priority; `failed` maps API versions to why."""

    resources: tuple[Resource, ...] = ()
    failed: dict[str, str] = {}

    @cached_property
    def _by_name(self) -> dict[str, Resource]:
        return {resource.name: resource for resource in self.resources}

    @cached_property
    def _by_kind(self) -> dict[tuple[str, str], Resource]:
        return {(each.group, each.kind): each for each in reversed(self.resources)}

    @cached_property
    def groups(self) -> frozenset[str]:
        return frozenset(each.group for each in self.resources)

    def named(self, name: str) -> Resource | None:
        return self._by_name.get(name)

    def of_kind(self, group: str, kind: str) -> Resource | None:
        return self._by_kind.get((group, kind))

    def of(self, ref: ObjectRef) -> Resource | None:
        return self.of_kind(ref.group, ref.kind)

    def serves(self, api_version: str, kind: str | None = None) -> bool:
        group, version = split_api_version(api_version)
        return any(
            each.group == group and version in each.versions and kind in (None, each.kind)
            for each in self.resources
        )

    def group_failure(self, group: str) -> str | None:
        failures = (why for api, why in self.failed.items() if split_api_version(api)[0] == group)
        return next(failures, None)

    def spelled(self, word: str) -> Resource | None:
        """The type that kubectl would take `ns`, `Widget` or `widgets.v1.example.com` for."""
        name, _, qualifier = word.lower().partition(".")
        fitting = [
            each
            for each in self.resources
            if qualifier in ("", each.group)
            or any(qualifier == f"{version}.{each.group}" for version in each.versions)
        ]
        by_name = (each for each in fitting if name in (each.plural, each.kind.lower()))
        by_alias = (each for each in fitting if name in each.aliases)
        return next(by_name, None) or next(by_alias, None)

    def without(self, names: Container[str]) -> "Discovery":
        return Discovery(tuple(e for e in self.resources if e.name not in names), self.failed)

    def with_custom(self, custom: Iterable[Resource]) -> "Discovery":
        """Trust CRDs over discovery, which lags them and hides a terminating one's verbs."""
        by_name = self._by_name | {resource.name: resource for resource in custom}
        return Discovery(tuple(by_name.values()), self.failed)
