"""Markdown, for job summaries and pull request comments."""

import re

from kdoctor.model.findings import LinkedFinding
from kdoctor.model.report import Fleet, Report
from kdoctor.model.words import some
from kdoctor.output.fleet import fleet_verdict, needs_attention, overview
from kdoctor.output.footnotes import footnotes
from kdoctor.output.installations import HEADINGS, cells, worst_first
from kdoctor.output.lines import printable, without_ci_commands
from kdoctor.output.text import verdict, when, where
from kdoctor.output.tree import MOST_REACHED, as_step, folded

_MOST_GROUPS = 100  # comments are cut off at about 65,000 characters


def fleet_as_markdown(fleet: Fleet, verbose: bool = False) -> str:
    lines = [
        f"# kdoctor: {fleet_verdict(fleet)}",
        "",
        "| state | context | result |",
        "|---|---|---|",
    ]
    lines += [f"| {' | '.join(map(_plain, row))} |" for row in overview(fleet)]
    table = without_ci_commands("\n".join(lines) + "\n")
    shown = (each for each in fleet.reports if verbose or needs_attention(each))
    return "\n".join([table, *(as_markdown(each, verbose) for each in shown)])


def as_markdown(report: Report, verbose: bool = False) -> str:
    lines = [f"## kdoctor: {verdict(report)}", "", where(report.cluster, _code), ""]
    lines.append(when(report))
    lines[2:2] = _installations(report, verbose)
    groups = [[each] for each in report.findings] if verbose else folded(report.findings)
    most = len(groups) if verbose else _MOST_GROUPS
    for title, symptoms in (("Root causes", False), ("Symptoms", True)):
        section = [group for group in groups[:most] if bool(group[0].caused_by) == symptoms]
        if section:
            lines += [
                "",
                f"### {title}",
                "",
                *(line for group in section for line in _item(group, verbose)),
            ]
    if len(groups) > most:
        lines += ["", f"And {sum(map(len, groups[most:])):,} more; `-o json` has them all."]
    lines += [
        "",
        "### Coverage",
        "",
        *(f"- {label}: {_plain(text)}" for label, text in footnotes(report, verbose=verbose)),
    ]
    if report.next_command:
        lines += ["", f"Next: {_code(report.next_command)}"]
    return without_ci_commands("\n".join(lines) + "\n")


def _installations(report: Report, verbose: bool) -> list[str]:
    every = report.installations or ()
    shown = every if verbose or len(every) <= _MOST_GROUPS else worst_first(every)[:_MOST_GROUPS]
    rows = [HEADINGS, ["---"] * len(HEADINGS), *(map(_plain, cells(each)) for each in shown)]
    more = ["", f"And {len(every) - len(shown):,} more, none worse."] if shown != every else []
    return [*(f"| {' | '.join(row)} |" for row in rows), *more, ""] if every else []


def _item(alike: list[LinkedFinding], verbose: bool) -> list[str]:
    first = alike[0]
    where = f" ({_code(str(first.location))})" if first.location else ""
    lines = [f"- **{first.severity}** {_code(first.code)}: {_plain(first.message)}{where}"]
    if len(alike) > 1:
        lines.append(f"  - Likewise: {_plain(some(each.object for each in alike[1:]))}")
    lines += [f"  - {_code(evidence)}" for evidence in first.evidence]
    for advice in first.advice:
        lines.append(f"  - Try: {_plain(advice.summary)}.{_then(advice.command)}")
    if fix := first.fix:
        lines.append(f"  - Fix ({fix.safety}): {_plain(fix.summary)}.{_then(fix.command)}")
        lines += [
            f"    - {_note(each)}" for each in fix.all_notes(None if verbose else MOST_REACHED)
        ]
    return lines


def _note(note: str) -> str:
    number, text, is_command = as_step(note)
    return f"{_plain(number)} {_code(text)}" if is_command else _plain(note)


def _then(command: str | None) -> str:
    return f" {_code(command)}" if command else ""


def _code(text: str) -> str:
    """A code span, inside which nothing is markup."""
    fence = "`" * (max(map(len, re.findall(r"`+", text)), default=0) + 1)
    pad = " " if len(fence) > 1 else ""
    return f"{fence}{pad}{printable(text)}{pad}{fence}"


def _plain(text: str) -> str:
    """Prose that makes no markup, HTML, link or mention."""
    text = re.sub(r"[\\`*_\[\]|~#!$]|(?<=www)\.|:(?=//)", r"\\\g<0>", printable(text))
    text = re.sub(r"^(\d*)([-+=.)])", r"\1\\\2", text.strip())  # would start a list or a rule
    for char, entity in (("&", "&amp;"), ("<", "&lt;"), (">", "&gt;"), ("@", "@&#8203;")):
        text = text.replace(char, entity)
    return text
