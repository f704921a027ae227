"""Flags that several commands share."""

from enum import Enum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from kdoctor.engine.registry import load_registry


class Format(str, Enum):
    text = "text"
    json = "json"
    yaml = "yaml"


def check_names(incomplete: str) -> list[str]:
    return [name for name in load_registry().checks if name.startswith(incomplete)]


Checks = Annotated[
    list[str] | None,
    Argument(
        metavar="CHECK",
        help="Default: all. `kdoctor explain` lists them.",
        autocompletion=check_names,
    ),
]
Kubeconfig = Annotated[Path | None, Option("--kubeconfig", metavar="FILE", help="As in kubectl.")]
Context = Annotated[str | None, Option("--context", metavar="NAME", help="As in kubectl.")]
AsUser = Annotated[str | None, Option("--as", metavar="USER", help="Impersonate a user.")]
AsGroups = Annotated[
    list[str] | None, Option("--as-group", metavar="GROUP", help="Impersonate a group. Repeatable.")
]
RequestTimeout = Annotated[
    str, Option("--request-timeout", metavar="DURATION", help="Limit for each request; 0 for none.")
]
Namespace = Annotated[
    str | None,
    Option(
        "--namespace",
        "-n",
        metavar="NAME",
        help="Only this namespace, and the cluster-wide causes that block it.",
    ),
]
Output = Annotated[Format, Option("--output", "-o", help="Format of the result.")]
StuckAfter = Annotated[
    str | None,
    Option(
        "--stuck-after", metavar="DURATION", help="Age at which a deletion is stuck. Default: 5m."
    ),
]
Skip = Annotated[
    list[str] | None,
    Option(
        "--skip", metavar="CHECK", help="Leave out a check. Repeatable.", autocompletion=check_names
    ),
]
Exclude = Annotated[
    list[str] | None,
    Option(
        "--exclude", metavar="RESOURCE", help="Do not read a type, such as secrets. Repeatable."
    ),
]
ConfigFile = Annotated[
    Path | None, Option("--config", metavar="FILE", help="Default: .kdoctor.yaml, if there is one.")
]
DryRun = Annotated[bool, Option("--dry-run", help="Show the plan and change nothing.")]
Yes = Annotated[bool, Option("--yes", "-y", help="Apply routine steps without asking.")]

DEFAULT_TIMEOUT = "30s"
