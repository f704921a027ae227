"""The fields of an Application that are read."""

import re

from msgspec.structs import force_setattr

from kdoctor.facts.installations.applier import IgnoreRule
from kdoctor.model.redaction import redact
from kdoctor.model.refs import Key
from kdoctor.model.shapes import Present, Shape


class _Destination(Shape, frozen=True):
    server: str = ""
    name: str = ""
    namespace: str = ""

    def __post_init__(self) -> None:
        force_setattr(self, "server", redact(self.server))


class _Automated(Shape, frozen=True):
    prune: bool = False
    enabled: bool = True


class _Ignore(Shape, frozen=True):
    group: str = ""
    kind: str = ""
    namespace: str = ""
    name: str = ""
    json_pointers: tuple[str, ...] = ()
    jq_path_expressions: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        """Only a plain path is understood, and any other expression may quote a value."""
        plain = (each for each in self.jq_path_expressions if re.fullmatch(r"(\.\w+)+", each))
        force_setattr(self, "jq_path_expressions", tuple(plain))

    @property
    def rule(self) -> IgnoreRule:
        paths = (each.replace(".", "/") for each in self.jq_path_expressions)
        patterns = self.group, self.kind, self.namespace or "*", self.name or "*"
        return IgnoreRule(patterns, (*self.json_pointers, *paths))


class _SyncPolicy(Shape, frozen=True):
    managed_namespace_metadata: Present | None = None
    automated: _Automated = _Automated()
    sync_options: tuple[str, ...] = ()


class Spec(Shape, frozen=True):
    project: str = ""
    ignore_differences: tuple[_Ignore, ...] = ()
    destination: _Destination = _Destination()
    sync_policy: _SyncPolicy = _SyncPolicy()


class _Member(Shape, frozen=True):
    group: str = ""
    version: str = ""
    kind: str = ""
    namespace: str = ""
    name: str = ""
    requires_deletion_confirmation: bool = False

    @property
    def key(self) -> Key:
        return self.group, self.kind, self.namespace or None, self.name


class Status(Shape, frozen=True):
    resources: tuple[_Member, ...] = ()
    controller_namespace: str = ""
