"""`kdoctor explain`."""

from typing import Annotated

from typer import Argument

from kdoctor.cli import flags
from kdoctor.cli.terminal import show
from kdoctor.engine.registry import load_registry
from kdoctor.files.config import read_config
from kdoctor.output import explanation


def _topics(incomplete: str) -> list[str]:
    checks = load_registry().checks.values()
    topics = (name for check in checks for name in (check.name, *check.codes))
    return [name for name in topics if name.startswith(incomplete)]


def explain(
    topic: Annotated[
        str | None, Argument(metavar="CHECK|CODE|FINALIZER", hidden=True, autocompletion=_topics)
    ] = None,
    config_file: flags.ConfigFile = None,
) -> None:
    """Say what a check, a code or a finalizer means.

    With no argument, list the checks. Needs no cluster.

    \b
    Examples:
      kdoctor explain
      kdoctor explain finalizers
      kdoctor explain kubernetes.io/pvc-protection
    """
    checks = list(load_registry().checks.values())
    show(explanation.explain(topic, checks, read_config(config_file).finalizers))
