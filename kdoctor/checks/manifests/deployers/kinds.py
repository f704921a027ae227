"""The kinds of object that deploy something else, and their sources. See deployers.json."""

from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

from msgspec import Struct, json

from kdoctor.model.operations import Json
from kdoctor.model.options import Tool


class Address(NamedTuple):
    """An object, as a reference in another names it."""

    kind: str
    namespace: str
    name: str

    def __str__(self) -> str:
        return f"{self.kind} {self.namespace}/{self.name}"

    @property
    def written(self) -> str:
        return f"{self.kind.lower()}/{self.namespace}/{self.name}"


class Use(NamedTuple):
    of: Address
    key: str  # of a ConfigMap or a Secret; empty for all


class _Reference(Struct, frozen=True, rename="camel"):
    at: str  # the path to maps that have a name, and perhaps a kind and a namespace
    kind: str = ""
    key_field: str = ""
    key: str = ""


class DeployerKind(Struct, frozen=True, rename="camel", forbid_unknown_fields=True):
    """Paths start at `spec`, and pass through lists."""

    group: str
    kind: str
    source: str
    fields: tuple[str, ...]  # those that decide what is deployed
    ignored: tuple[str, ...] = ()  # within `fields`
    verbatim: tuple[str, ...] = ()  # names of fields in which even `false` and `{}` matter
    defaults: dict[str, Any] = {}
    uses: tuple[_Reference, ...] = ()
    target: str = ""  # the namespace that it deploys to
    version: str = ""  # of its chart
    tool: Tool | None = None
    render: str = ""  # a command that prints what it deploys; a mere source has none
    render_path: str = ""  # the same, if it names no chart

    def target_of(self, body: Json) -> str:
        return text_at(body, f"spec.{self.target}")

    def uses_of(self, body: Json, namespace: str) -> list[Use]:
        return [
            Use(
                Address(kind, text_at(found, "namespace") or namespace, name),
                text_at(found, each.key_field) or each.key,
            )
            for each in self.uses
            for found in _all_at(body, each.at.split("."))
            if (kind := each.kind or text_at(found, "kind")) and (name := text_at(found, "name"))
        ]


@cache
def deployer_kinds() -> dict[tuple[str, str], DeployerKind]:
    data = files(__package__).joinpath("deployers.json").read_bytes()
    return {(each.group, each.kind): each for each in json.decode(data, type=list[DeployerKind])}


def deployer_kind(group: str, kind: str) -> DeployerKind | None:
    return deployer_kinds().get((group, kind))


def is_written(written: str, kind: str, namespace: str, name: str) -> bool:
    """As KIND/NAME or KIND/NAMESPACE/NAME."""
    word, _, rest = written.partition("/")
    return word.lower() == kind.lower() and rest in (name, f"{namespace}/{name}")


def text_at(node: Any, path: str) -> str:
    return next((each for each in _all_at(node, path.split(".")) if isinstance(each, str)), "")


def _all_at(node: Any, path: list[str]) -> Iterator[Any]:
    if isinstance(node, list):
        for each in node:
            yield from _all_at(each, path)
    elif not path:
        yield node
    elif isinstance(node, dict) and path[0] in node:
        yield from _all_at(node[path[0]], path[1:])
