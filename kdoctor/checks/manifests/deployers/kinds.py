"""The kinds of object that deploy something else, and their sources. See deployers.json."""

from collections.abc import Iterable, Iterator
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


class Switch(Struct, frozen=True, forbid_unknown_fields=True):
    """A field that turns deployment or deletion on. With no values, a map that may be `enabled`."""

    at: str
    on: tuple[str | bool, ...] = ()  # it is on only with one of these values, or items
    off: tuple[str | bool, ...] = ()  # it is on unless it has one of these

    def is_on(self, node: Any) -> bool:
        if not (self.on or self.off):
            return isinstance(node, dict) and node.get("enabled") is not False
        items = node if isinstance(node, list) else [node]
        has_one = any(each in items for each in self.on or self.off)
        return has_one if self.on else not has_one


class DeployerKind(Struct, frozen=True, rename="camel", forbid_unknown_fields=True):
    """Paths start at `spec`, and pass through lists."""

    group: str
    kind: str
    source: str
    fields: tuple[str, ...]  # those that decide what is deployed
    ignored: tuple[str, ...] = ()  # within `fields`
    verbatim: tuple[str, ...] = ()  # names of fields in which even `false` and `{}` matter
    defaults: dict[str, Any] = {}  # "{namespace}" is the object's own
    folders: tuple[str, ...] = ()  # fields in which `./a/` is the same as `a`
    switches: tuple[Switch, ...] = ()
    uses: tuple[_Reference, ...] = ()
    target: str = ""  # the namespace that it deploys to
    remote_with: str = ""  # with this field, it deploys to another cluster
    version: tuple[str, ...] = ()  # of its charts
    release: tuple[str, ...] = ()  # the name of its Helm release, if that is not its own
    prefixes_release: bool = False  # by default, that name starts with the target namespace
    patched_by: tuple[str, ...] = ()  # fields that change what `render` prints
    tool: Tool | None = None
    render: str = ""  # a command that prints what it deploys; a mere source has none
    render_path: str = ""  # the same, if it has none of the fields in `chart_if`
    chart_if: tuple[str, ...] = ()

    def target_of(self, body: Json) -> str:
        return text_at(body, f"spec.{self.target}")

    def deploys_a_chart(self, body: Json) -> bool:
        return self.tool == "helm" or bool(fields_set(body, self.chart_if))

    def uses_of(self, body: Json, namespace: str) -> list[Use]:
        return [
            Use(
                Address(kind, text_at(found, "namespace") or namespace, name),
                text_at(found, each.key_field) or each.key,
            )
            for each in self.uses
            for found in all_at(body, each.at)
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
    return next((each for each in all_at(node, path) if isinstance(each, str)), "")


def fields_set(body: Json, paths: Iterable[str]) -> list[str]:
    return [f"spec.{each}" for each in paths if any(all_at(body, f"spec.{each}"))]


def all_at(node: Any, path: str) -> Iterator[Any]:
    return _all_at(node, path.split("."))


def _all_at(node: Any, path: list[str]) -> Iterator[Any]:
    if isinstance(node, list):
        for each in node:
            yield from _all_at(each, path)
    elif not path:
        yield node
    elif isinstance(node, dict) and path[0] in node:
        yield from _all_at(node[path[0]], path[1:])
