"""How flags are declared and read, and the single flags that several commands share."""

import re
from collections.abc import Callable, Iterable
from dataclasses import is_dataclass
from datetime import timedelta
from functools import wraps
from inspect import Signature, signature
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Option

from kdoctor.model.errors import KdoctorError
from kdoctor.model.words import parse_duration

Output = Annotated[
    Literal["text", "json", "yaml"],
    Option(
        "--output", "-o", metavar="FORMAT", help="text (default), json or yaml.", show_default=False
    ),
]
Exclude = Annotated[
    list[str] | None,
    Option(metavar="RESOURCE", help="Do not read a type, such as secrets. Repeatable."),
]
ConfigFile = Annotated[
    Path | None,
    Option("--config", metavar="FILE", help="The configuration file. Default: .kdoctor.yaml."),
]
Verbose = Annotated[bool, Option("--verbose", "-v", help="Print everything in full.")]
DryRun = Annotated[bool, Option("--dry-run", help="Show the plan and change nothing.")]
Yes = Annotated[bool, Option("--yes", "-y", help="Apply routine steps without asking.")]


def with_flag_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Let a command take a dataclass as one parameter, while Typer sees a flag for each field.

    A group that has a method `prepare` is made first, and is given the values of all other flags,
    before any of those can be refused.
    """
    own = signature(command).parameters
    groups: dict[str, Any] = {n: p.annotation for n, p in own.items() if is_dataclass(p.annotation)}
    fields = {name: signature(group).parameters for name, group in groups.items()}
    flags = [flag for name in own for flag in fields.get(name, {name: own[name]}).values()]

    @wraps(command)
    def call(**given: Any) -> None:
        for name in sorted(groups, key=lambda each: not hasattr(groups[each], "prepare")):
            group = groups[name](**{field: given.pop(field) for field in fields[name]})
            if hasattr(group, "prepare"):
                group.prepare(given)
            given[name] = group
        command(**given)

    call.__signature__ = Signature(sorted(flags, key=lambda flag: flag.kind))  # type: ignore[attr-defined]
    call.__annotations__ = {flag.name: flag.annotation for flag in flags}
    return call


def duration(flag: str, text: str) -> timedelta:
    try:
        return parse_duration(text)
    except ValueError as error:
        raise KdoctorError(f"{flag}: {error}.") from None


def require_namespace_name(name: str | None) -> None:
    if name is not None and not re.fullmatch(r"[a-z0-9]([a-z0-9-]*[a-z0-9])?", name):
        raise KdoctorError(f"-n: {name!r} is not a namespace's name.")


def listed(*groups: Iterable[str] | None) -> tuple[str, ...]:
    """Values of a repeatable flag and of the configuration together. `a,b` is two values."""
    words = (word.strip() for group in groups for value in group or () for word in value.split(","))
    return tuple(dict.fromkeys(filter(None, words)))
