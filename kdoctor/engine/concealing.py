"""Keeps a chart's values out of a report, wherever a server, a webhook or a check puts them."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator

from kdoctor.model.given_values import Concealer, forms
from kdoctor.model.options import Options
from kdoctor.model.redaction import hiding
from kdoctor.model.report import Report, reworded
from kdoctor.model.secret_values import SHORTEST, SecretValues

_FIELD_PATH = re.compile(r"(?<![\w.])\.?(?:spec|metadata|data)\.[\w.\[\]]+")
# Such as StatefulSet, --server-side, helm.sh/hook, apps/v1beta1 and 1.2.0.
_VOCABULARY = re.compile(r"(?:[A-Za-z./,= -]|\bv\d(?:alpha\d|beta\d)?\b)+|v?\d+(?:\.\d+)+")
# The fields of a report that must stay whole.
_NAMES = ("object", "location", "part", "id", "caused_by", "prerequisites", "resource", "reach")
_COMMANDS = ("command", "next_command", "operation", "until")


def without_values(
    check: Callable[[], Report], values: Collection[str], options: Options
) -> Report:
    """The names of objects stay, also if they come from a value: no finding could do without."""
    values = _but(_names(options), values)
    # As passwords, the short ones count too.
    secrets = [{"kind": "Secret", "stringData": {"password": each}} for each in forms(values)]
    with hiding(SecretValues(secrets)):
        report = check()
    # Quotes have lost all values by now. kdoctor's own sentences must keep their words, and its
    # commands are made of nothing but words and names.
    names = (part or "" for finding in report.findings for part in finding.object.key)
    rare = (e for e in values if len(e.strip()) >= SHORTEST and not _VOCABULARY.fullmatch(e))
    concealer = Concealer(_but(names, rare))
    return reworded(report, lambda text: concealer(text, _FIELD_PATH), (*_NAMES, *_COMMANDS))


def _but(names: Iterable[str], values: Iterable[str]) -> list[str]:
    """The values that are no part of a name."""
    together = "\0".join(set(names))
    return [each for each in values if each not in together]


def _names(options: Options) -> Iterator[str]:
    """With what a suggested command needs, such as the context."""
    yield from (value for _, value in options.flags)
    yield from getattr(options.change.command, "chart_words", ())
    for manifest in options.change.manifests:
        yield from (manifest.api_version, manifest.kind, manifest.name, manifest.namespace or "")
        yield from (manifest.location.file, manifest.location.template or "")
