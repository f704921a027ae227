"""Takes a chart's values out of a report, wherever a server, a webhook or a check has put them."""

import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from typing import Any

from msgspec import structs

from kdoctor.model.findings import LinkedFinding
from kdoctor.model.given_values import Concealer, is_telling
from kdoctor.model.options import Change
from kdoctor.model.report import Report

Hide = Callable[[str], str]

_FIELD_PATH = re.compile(r"(?<![\w.])\.?(?:spec|metadata|data)\.[\w.\[\]]+")


def without_values(report: Report, values: Collection[str], change: Change) -> Report:
    """The names of objects stay, also if they come from a value: no finding could do without."""
    if not values:
        return report
    names = "\n".join({*_names(report, change)})
    unnamed = [each for each in values if each not in names]
    in_quotes = Concealer(each for each in unnamed if is_telling(each, in_own_sentence=False))
    in_sentences = Concealer(each for each in unnamed if is_telling(each, in_own_sentence=True))

    def hide(text: str) -> str:
        """kdoctor's own words, such as "delete", must survive a value that is spelled alike."""
        own = in_sentences(text, _FIELD_PATH)
        return re.sub(r'".*"', lambda quote: in_quotes(quote[0], _FIELD_PATH), own)

    def hide_all(text: str) -> str:
        return in_quotes(text, _FIELD_PATH)

    return replace(
        report,
        findings=tuple(_finding(each, hide, hide_all) for each in report.findings),
        ignored=tuple((_finding(each, hide, hide_all), rule) for each, rule in report.ignored),
        unread=tuple(structs.replace(each, message=hide(each.message)) for each in report.unread),
        untested=tuple(structs.replace(e, message=hide(e.message)) for e in report.untested),
        notes=tuple(map(hide, report.notes)),
        next_command=report.next_command and hide(report.next_command),
    )


def _names(report: Report, change: Change) -> Iterator[str]:
    yield from change.files
    yield from getattr(change.command, "chart_words", ())
    for manifest in change.manifests:
        yield from (manifest.api_version, manifest.kind, manifest.name, manifest.namespace or "")
    for finding in report.findings:
        yield from (part or "" for part in finding.object.key)


def _finding(finding: LinkedFinding, hide: Hide, hide_all: Hide) -> LinkedFinding:
    fix = finding.fix and structs.replace(
        finding.fix,
        summary=hide(finding.fix.summary),
        command=_within(finding.fix.command, hide),
        notes=_within(finding.fix.notes, hide),
    )
    advice = (
        structs.replace(each, summary=hide(each.summary), command=_within(each.command, hide))
        for each in finding.advice
    )
    return structs.replace(
        finding,
        message=hide(finding.message),
        brief=hide(finding.brief),
        evidence=_within(finding.evidence, hide_all),
        details=_within(finding.details, hide_all),
        advice=tuple(advice),
        fix=fix,
    )


def _within(node: Any, hide: Hide) -> Any:
    if isinstance(node, dict):
        return {key: _within(each, hide) for key, each in node.items()}
    if isinstance(node, list | tuple):
        return type(node)(_within(each, hide) for each in node)
    return hide(node) if isinstance(node, str) else node
