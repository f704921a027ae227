"""Markdown, for job summaries and pull request comments."""

import re
from collections.abc import Iterator, Sequence

from kdoctor.model.findings import Fix, LinkedFinding
from kdoctor.model.report import Fleet, Gate, Report
from kdoctor.model.words import count, some
from kdoctor.output import ticket
from kdoctor.output.fleet import fleet_verdict, needs_attention, overview
from kdoctor.output.footnotes import footnotes
from kdoctor.output.installations import HEADINGS, cells, worst_first
from kdoctor.output.lines import printable, without_ci_commands
from kdoctor.output.text import verdict, when, where
from kdoctor.output.tree import MOST_REACHED, as_step, folded

_MOST_GROUPS = 100  # comments are cut off at about 65,000 characters
_MOST_IN_A_TICKET = 20  # tasks of one stage, and rows of one state in a table
_MOST_EVIDENCE = 2


def fleet_as_markdown(fleet: Fleet, verbose: bool, gate: Gate) -> str:
    rows: Sequence[Sequence[str]] = [("state", "context", "result"), *overview(fleet)]
    title, why = fleet_verdict(fleet), []
    if targets := [each.target_minor for each in fleet.reports if each.questions]:
        rows = ticket.matrix(fleet, gate)
        stopped, contexts = sum(row[1] != "go" for row in rows[1:]), count(len(rows) - 1, "context")
        title = f"no-go for {stopped:,} of {contexts}" if stopped else f"go for {contexts}"
        title += f", for the upgrade to 1.{targets[0]}"
        why = [
            f"- {_plain(f'{name} was not checked: {e}')}" for name, e in fleet.unreachable.items()
        ]
    lines = [f"# kdoctor: {title}", "", *_table(*rows), *(["", *why] if why else [])]
    shown = (e for e in fleet.reports if verbose or e.questions or needs_attention(e))
    return "\n".join([_page(lines), *(as_markdown(each, verbose, gate) for each in shown)])


def as_markdown(report: Report, verbose: bool, gate: Gate) -> str:
    origin = [where(report.cluster, _code), "", when(report)]
    if report.questions:
        title = f"{ticket.decision(report, gate)} for the upgrade to 1.{report.target_minor}"
        lines = [f"## kdoctor: {title}", "", verdict(report) + ticket.caveat(report), "", *origin]
        lines += [*_work(report, gate, verbose), *_answers(report, verbose)]
        report = ticket.without_answers(report)
    else:
        lines = [f"## kdoctor: {verdict(report)}", "", *_installations(report, verbose), *origin]
        lines += _findings(report, verbose)
    lines += ["", "### Coverage", ""]
    lines += (f"- {label}: {_plain(text)}" for label, text in footnotes(report, verbose=verbose))
    if report.next_command:
        lines += ["", f"Next: {_code(report.next_command)}"]
    return _page(lines)


def _page(lines: list[str]) -> str:
    return without_ci_commands("\n".join(lines) + "\n")


def _findings(report: Report, verbose: bool) -> Iterator[str]:
    groups = [[each] for each in report.findings] if verbose else folded(report.findings)
    most = len(groups) if verbose else _MOST_GROUPS
    for title, symptoms in (("Root causes", False), ("Symptoms", True)):
        if section := [group for group in groups[:most] if bool(group[0].caused_by) == symptoms]:
            yield from ("", f"### {title}", "")
            yield from (line for group in section for line in _item(group, verbose))
    if len(groups) > most:
        yield from ("", f"And {sum(map(len, groups[most:])):,} more; `-o json` has them all.")


def _installations(report: Report, verbose: bool) -> list[str]:
    every = report.installations or ()
    shown = every if verbose or len(every) <= _MOST_GROUPS else worst_first(every)[:_MOST_GROUPS]
    more = ["", f"And {len(every) - len(shown):,} more, none worse."] if shown != every else []
    return [*_table(HEADINGS, *map(cells, shown)), *more, ""] if every else []


def _work(report: Report, gate: Gate, verbose: bool) -> Iterator[str]:
    yield from ("", "### The work, in order")
    for stage in ticket.stages(report, gate):
        yield from ("", f"#### {stage.title}", "")
        for tasks, step in ((stage.tasks, stage.then), (stage.later, stage.ending)):
            yield from _tasks(tasks, verbose)
            if step:
                yield f"- [ ] {step}"


def _tasks(tasks: Sequence[ticket.Task], verbose: bool) -> Iterator[str]:
    shown = tasks if verbose else ticket.most_pressing(tasks, _MOST_IN_A_TICKET)
    for task in shown:
        first, need = task.findings[0], "Required" if task.is_required else "Advised"
        objects = list(dict.fromkeys(each.object for each in task.findings))
        whom = some(objects, len(objects)) if verbose else some(objects)
        work = _plain(f"{whom}: {task.work.removesuffix('.')}.")
        yield f"- [ ] **{need}.** {work}{_then(first.fix.command if first.fix else None)}"
        if task.work != first.message:
            yield f"  - Why: {_plain(first.message)}"
        yield from _advice(first)
        yield from (f"  - {each}" for each in _notes(first.fix, verbose))
    if rest := len(tasks) - len(shown):
        yield f"- [ ] And {count(rest, 'more task')}, which `-v` lists."


def _answers(report: Report, verbose: bool) -> Iterator[str]:
    for table in ticket.tables(report):
        yield from ("", f"### {table.title}", "", f"Result: {table.result}.")
        shown = table.rows if verbose else ticket.first_of_each(table.rows, _MOST_IN_A_TICKET)
        if shown:
            yield from ("", *_table(("state", "subject", "answer")))
        for state, subject, answer, evidence in shown:
            quotes = map(_code, evidence if verbose else evidence[:_MOST_EVIDENCE])
            # In a table, a bar ends the cell even inside a code span.
            said = " ".join([_plain(answer), *(each.replace("|", "\\|") for each in quotes)])
            yield f"| {state} | {_plain(subject)} | {said} |"
        if rest := len(table.rows) - len(shown):
            yield from ("", f"And {count(rest, 'more row')}, which `-v` lists.")


def _table(headings: Sequence[str], *rows: Sequence[str]) -> list[str]:
    every = [headings, ["---"] * len(headings), *(map(_plain, row) for row in rows)]
    return [f"| {' | '.join(row)} |" for row in every]


def _item(alike: list[LinkedFinding], verbose: bool) -> list[str]:
    first = alike[0]
    where = f" ({_code(str(first.location))})" if first.location else ""
    lines = [f"- **{first.severity}** {_code(first.code)}: {_plain(first.message)}{where}"]
    if len(alike) > 1:
        lines.append(f"  - Likewise: {_plain(some(each.object for each in alike[1:]))}")
    lines += [f"  - {_code(evidence)}" for evidence in first.evidence]
    lines += _advice(first)
    if fix := first.fix:
        lines.append(f"  - Fix ({fix.safety}): {_plain(fix.summary)}.{_then(fix.command)}")
    return lines + [f"    - {each}" for each in _notes(fix, verbose)]


def _advice(finding: LinkedFinding) -> list[str]:
    return [f"  - Try: {_plain(each.summary)}.{_then(each.command)}" for each in finding.advice]


def _notes(fix: Fix | None, verbose: bool) -> list[str]:
    return list(map(_note, fix.all_notes(None if verbose else MOST_REACHED))) if fix else []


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
