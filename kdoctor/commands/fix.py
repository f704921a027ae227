"""Repair what the checks find, or only show the plan."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from msgspec import structs

from kdoctor.commands.subjects import locate, require_namespace
from kdoctor.engine.examination import Examination, examine
from kdoctor.engine.registry import Registry
from kdoctor.kube.source import LiveCluster
from kdoctor.model.errors import KdoctorError
from kdoctor.model.options import Inquiry, Options
from kdoctor.model.plan import Step
from kdoctor.model.report import Report
from kdoctor.repair.applying import Applier
from kdoctor.repair.outcome import final_report
from kdoctor.repair.planning import Request, make_plan
from kdoctor.repair.progress import RepairProgress
from kdoctor.repair.runs import Run
from kdoctor.repair.session import Session, User


class Outcome(NamedTuple):
    report: Report
    steps: list[Step]
    run: Run | None  # holds the backups, if there are any
    exit_code: int


def fix(
    source: LiveCluster,
    registry: Registry,
    options: Options,
    request: Request,
    only: Sequence[str],
    user: User,
) -> Outcome:
    """`only` narrows the request to some objects, each written as TYPE/NAME."""
    inquiry = Inquiry(try_repairs=True, include_live=request.include_live)
    options = structs.replace(options, inquiry=inquiry)
    objects = (locate(source, source.open(options), each, options.namespace) for each in only)
    request = replace(request, only=tuple(objects))
    # Downstream checks show whether the symptoms go.
    names = (*request.names, *registry.downstream_of(request.names))

    def look(earlier: Mapping[str, str]) -> Examination:
        return examine(source, replace(source.open(options), earlier=earlier), registry, names)

    applier = Applier(source.client, "fix", user.progress)
    if user.dry_run:
        exam, watch = look({}), RepairProgress()
        require_namespace(exam)
        steps = applier.rehearse(exam.snapshot.discovery, make_plan(exam, request).steps)
    else:
        session = Session(look, request, applier, user)
        require_namespace(session.exam)
        try:
            steps = session.run()
        except (KeyboardInterrupt, KdoctorError):
            user.warn(_stopped_early(applier.run))
            raise
        exam, watch = session.exam, session.watch
    report, code = final_report(exam, request, steps, watch)
    return Outcome(report, steps, applier.run if any(s.backup for s in steps) else None, code)


def _stopped_early(run: Run | None) -> str:
    changed = f"Backups of what was changed are in {run.folder}" if run else "Nothing was changed"
    return f"Stopped early. {changed}; the same command finishes the job."
