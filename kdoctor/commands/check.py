"""Run the checks: once, or until the report is clean."""

import shlex
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from kdoctor.commands.subjects import require_namespace
from kdoctor.engine.confinement import FallingBack, without_needless_gaps
from kdoctor.engine.examination import examine
from kdoctor.engine.registry import Registry
from kdoctor.engine.reporting import report_on
from kdoctor.model.errors import UnreachableError
from kdoctor.model.findings import Unread
from kdoctor.model.manifest import Unrendered
from kdoctor.model.options import Options
from kdoctor.model.report import CLEAN, Gate, Report
from kdoctor.model.source import Source
from kdoctor.output.text import verdict

_PAUSE_SECONDS = 2.0


@dataclass(frozen=True)
class Job:
    """The arguments of `check` that are the same for every cluster."""

    registry: Registry
    names: Sequence[str]
    unrendered: Mapping[str, Sequence[Unrendered]]  # by flag
    gate: Gate
    wait_seconds: float


def check(source: Source, options: Options, job: Job, tell: Callable[[str], None]) -> Report:
    """The first report that passes the gate, or the last one when the wait is over."""
    deadline, told = time.monotonic() + job.wait_seconds, None
    while True:
        try:
            report = _with_unrendered(_report(source, options, job), job.unrendered, options)
            if job.gate.exit_code(report) == CLEAN or time.monotonic() >= deadline:
                return report
            news = verdict(report)
        except UnreachableError as error:
            if time.monotonic() >= deadline:
                raise
            news = str(error)
        if news != told:
            tell(f"{news} Waiting for that to change.")
            told = news
        time.sleep(max(0, min(_PAUSE_SECONDS, deadline - time.monotonic())))


def _report(source: Source, options: Options, job: Job) -> Report:
    snapshot = source.open(options)
    # `preflight` adds a check of its own, which reads no more than the first.
    is_preflight = options.change.preflight and not options.change.target_minor
    names = job.names[:1] if is_preflight else job.names
    confinable = {
        name: each.confinement
        for name, each in job.registry.checks.items()
        if each.confinement and set(names) <= {name} and each.confinement.homes(snapshot)
    }
    confinement = confinable.get(job.names[0]) if job.names else None
    if confinement:
        source = FallingBack(source, confinement.homes(snapshot))
    exam = examine(source, snapshot, job.registry, job.names)
    if not job.wait_seconds:  # the wait may be for the namespace to go
        require_namespace(exam)
    report = report_on(exam, exam.own(job.names))
    if confinement:
        return without_needless_gaps(report, exam.snapshot, confinement)
    if any(gap.reason == "forbidden" for gap in report.unread):
        hints = (f"`kdoctor check {name}` reads only what -f needs." for name in confinable)
        return replace(report, notes=(*report.notes, *hints))
    return report


def _with_unrendered(
    report: Report, folders: Mapping[str, Sequence[Unrendered]], options: Options
) -> Report:
    """A folder that was not rendered was not read, whichever check looked at the rest."""
    minor, home = options.change.target_minor, options.change.home
    target = ["--target-version", f"1.{minor}"] if minor else []
    if options.change.offline:
        target.append("--offline")
    for flag, each in ((key, folder) for key, those in folders.items() for folder in those):
        new = ["-f", "NEW"] if flag == "--replaces" else []
        again = options.command("kdoctor", "check", *new, flag, "-", *target, namespace=home)
        command = f"{shlex.join(each.command)} | {again}"
        gap = Unread(str(each.folder), "unrendered", f"{each.why}, so run: {command}")
        report = replace(
            report, unread=(*report.unread, gap), next_command=report.next_command or command
        )
    return report
