"""Keeps a chart's values out of a report, wherever a server, a webhook or a check puts them."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import replace
from typing import Any

from msgspec import structs

from kdoctor.model.findings import LinkedFinding
from kdoctor.model.given_values import Concealer, forms
from kdoctor.model.options import Options
from kdoctor.model.redaction import hiding
from kdoctor.model.report import Report
from kdoctor.model.secret_values import SHORTEST, SecretValues

Hide = Callable[[str], str]

_FIELD_PATH = re.compile(r"(?<![\w.])\.?(?:spec|metadata|data)\.[\w.\[\]]+")
# Such as StatefulSet, --server-side, helm.sh/hook, apps/v1beta1 and 1.2.0.
_VOCABULARY = re.compile(r"(?:[A-Za-z./,= -]|\bv\d(?:alpha\d|beta\d)?\b)+|v?\d+(?:\.\d+)+")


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

    def hide(text: str) -> str:
        return concealer(text, _FIELD_PATH)

    return replace(
        report,
        findings=tuple(_finding(each, hide) for each in report.findings),
        ignored=tuple((_finding(each, hide), rule) for each, rule in report.ignored),
        unread=tuple(structs.replace(each, message=hide(each.message)) for each in report.unread),
        untested=tuple(structs.replace(e, message=hide(e.message)) for e in report.untested),
        notes=tuple(map(hide, report.notes)),
        old_causes=tuple(structs.replace(e, summary=hide(e.summary)) for e in report.old_causes),
    )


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


def _finding(finding: LinkedFinding, hide: Hide) -> LinkedFinding:
    fix = finding.fix and structs.replace(
        finding.fix,
        summary=hide(finding.fix.summary),
        notes=_within(finding.fix.notes, hide),
    )
    advice = (structs.replace(each, summary=hide(each.summary)) for each in finding.advice)
    return structs.replace(
        finding,
        message=hide(finding.message),
        brief=hide(finding.brief),
        evidence=_within(finding.evidence, hide),
        details=_within(finding.details, hide),
        advice=tuple(advice),
        fix=fix,
    )


def _within(node: Any, hide: Hide) -> Any:
    if isinstance(node, dict):
        return {key: _within(each, hide) for key, each in node.items()}
    if type(node) in (list, tuple):
        return type(node)(_within(each, hide) for each in node)
    return hide(node) if isinstance(node, str) else node
