"""A cluster upgrade as a change ticket: the decision, the work in order, and a table a question."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from kdoctor.model.findings import RANK, Due, LinkedFinding, Question
from kdoctor.model.grouping import grouped
from kdoctor.model.refs import minor_of
from kdoctor.model.report import Fleet, Gate, Report
from kdoctor.model.words import count
from kdoctor.output.footnotes import not_read, not_tested
from kdoctor.output.text import count_alarms

_NOTHING_TO_TEST = "nothing to test"
_REST = "other checks"
_RUN_AGAIN = "Clear what Coverage lists as not read, and run kdoctor again."


class Task(NamedTuple):
    work: str
    findings: list[LinkedFinding]  # that it cures
    is_required: bool


class Stage(NamedTuple):
    title: str
    tasks: list[Task]
    then: str = ""  # what to do once the tasks are done
    later: Sequence[Task] = ()
    ending: str = ""


class Row(NamedTuple):
    state: str
    subject: str
    answer: str
    evidence: tuple[str, ...] = ()


class Table(NamedTuple):
    topic: str
    title: str
    rows: list[Row]  # the worst first

    @property
    def result(self) -> str:
        """Only a table in which nothing is open has passed."""
        tally = Counter(row.state for row in self.rows)
        alarms = count_alarms(tally)
        gaps = [
            f"{tally[each]:,} {each}"
            for each in ("not read", "not tested", "ignored")
            if tally[each]
        ]
        if not (alarms or gaps or tally["passed"]):
            return f"{tally['info']:,} info" if tally["info"] else _NOTHING_TO_TEST
        return ", ".join([*alarms, *gaps]) or "passed"


def decision(report: Report, gate: Gate) -> str:
    """What could not be read is never a go, whatever the exit code is allowed to be."""
    is_go = report.complete and not any(_stops(each, gate) for each in report.findings)
    return "go" if is_go else "no-go"


def caveat(report: Report) -> str:
    """What the decision must not be read without."""
    topics = [each.topic for each in report.questions if each.unread or each.untested]
    gaps = f" Not tested in full: {', '.join(topics)}." if topics else ""
    ignored = sum(finding.severity != "info" for finding, _ in report.ignored)
    return gaps + (
        f" The decision leaves out {count(ignored, 'ignored finding')}." if ignored else ""
    )


def _stops(finding: LinkedFinding, gate: Gate) -> bool:
    return finding.severity == "error" or gate.fails(finding)


def stages(report: Report, gate: Gate) -> Iterator[Stage]:
    """What is broken now, and then each minor version in turn."""
    target = report.target_minor or 0
    current = minor_of(report.cluster.version) or target - 1
    minors = range(min(current + 1, target), target + 1)
    alarms = [each for each in report.findings if each.severity != "info"]
    # A symptom has no work of its own, unless its cause is ignored and so is not in the list.
    listed = {each.id for each in alarms}
    alarms = [e for e in alarms if not (e.symptom and listed.intersection(e.caused_by))]
    of_upgrade = [f for question in report.questions for f in alarms if f.code in question.codes]
    codes = _codes_of_questions(report)
    repairs = [(each, "") for each in alarms if each.code not in codes]
    if repairs or not report.complete:
        again = "" if report.complete else _RUN_AGAIN
        yield Stage("Before you start", _tasks(repairs, gate), again)
    due = grouped(
        ((finding, each) for finding in of_upgrade for each in finding.schedule or [Due(0)]),
        lambda pair: min(max(pair[1].minor, minors[0]), target),
    )
    for minor in minors:
        pairs = due.get(minor, ())
        tasks = _tasks([(f, each.work) for f, each in pairs if not each.is_after], gate)
        later = _tasks([(f, each.work) for f, each in pairs if each.is_after], gate)
        title, step = f"From 1.{minor - 1} to 1.{minor}", f"Upgrade the control plane to 1.{minor}"
        if minor <= current:
            yield from [Stage(f"For 1.{minor}", tasks + later)] if pairs else ()
        elif later:
            yield Stage(title, tasks, f"{step}.", later, f"Upgrade the nodes to 1.{minor}.")
        else:
            yield Stage(title, tasks, f"{step}, and then the nodes.")


def _tasks(work: Sequence[tuple[LinkedFinding, str]], gate: Gate) -> list[Task]:
    pairs = [(f, text or _work(f)) for f, text in work]
    alike = grouped(pairs, lambda p: (p[1], p[0].fix and p[0].fix.command, _stops(p[0], gate)))
    return [Task(text, [f for f, _ in those], stops) for (text, _, stops), those in alike.items()]


def most_pressing(tasks: Sequence[Task], most: int) -> list[Task]:
    """In their order. Advice gives way to what is required."""
    kept = sorted(range(len(tasks)), key=lambda index: not tasks[index].is_required)[:most]
    return [tasks[index] for index in sorted(kept)]


def _work(finding: LinkedFinding) -> str:
    return finding.fix.summary if finding.fix else finding.message


def tables(report: Report) -> Iterator[Table]:
    for question in report.questions:
        rows = _found(report, question.codes, inside=True)
        yield Table(
            question.topic, question.text, [*rows, *_gaps(report, question), *_passes(question)]
        )
    if rows := _found(report, _codes_of_questions(report), inside=False):
        yield Table(_REST, "What did the other checks find?", rows)


def _codes_of_questions(report: Report) -> frozenset[str]:
    return frozenset(code for question in report.questions for code in question.codes)


def first_of_each(rows: Sequence[Row], most: int) -> list[Row]:
    """Many warnings must not hide what was not tested."""
    return [row for alike in grouped(rows, lambda row: row.state).values() for row in alike[:most]]


def without_answers(report: Report) -> Report:
    """What is left to say about coverage, once the tables are shown."""
    untested = {each for question in report.questions for each in question.untested}
    passed = {each.sentence for question in report.questions for each in question.passed}
    return replace(
        report,
        ignored=(),
        untested=tuple(each for each in report.untested if each not in untested),
        passed=tuple(each for each in report.passed if each not in passed),
    )


def _found(report: Report, codes: frozenset[str], inside: bool) -> list[Row]:
    findings = (each for each in report.findings if (each.code in codes) == inside)
    rows = [
        Row(each.severity, str(each.object), each.message, each.evidence)
        for each in sorted(findings, key=lambda each: -RANK[each.severity])
    ]
    return rows + [
        Row("ignored", str(each.object), f"{each.message} It is ignored: {rule.reason}")
        for each, rule in report.ignored
        if (each.code in codes) == inside
    ]


def _gaps(report: Report, question: Question) -> Iterator[Row]:
    for gaps in grouped(question.unread, lambda each: each.reason).values():
        yield from (Row("not read", "", each) for each in not_read(report, gaps))
    for each in not_tested(replace(report, untested=question.untested)):
        yield Row("not tested", "", each)


def _passes(question: Question) -> Iterator[Row]:
    for passed in question.passed:
        yield from (Row("passed", *each) for each in passed.items or [("", passed.sentence)])


def matrix(fleet: Fleet, gate: Gate) -> list[list[str]]:
    """Its headings, and a row for each context. Those that cannot go come first."""
    topics = [*dict.fromkeys(q.topic for each in fleet.reports for q in each.questions), _REST]
    rows = [[name, "no-go", "", *["not checked"] * len(topics)] for name in fleet.unreachable]
    for report in fleet.reports:
        results = {table.topic: table.result for table in tables(report)}
        results.setdefault(_REST, "nothing found" if report.complete else "incomplete")
        cells = (results.get(topic, "not checked") for topic in topics)
        rows.append(
            [report.cluster.context, decision(report, gate), report.cluster.version, *cells]
        )
    rows.sort(key=lambda row: (row[1] == "go", row[0]))
    return [["context", "decision", "version", *topics], *rows]
