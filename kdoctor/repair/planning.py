"""Decide which findings `fix` takes on, and which of their steps may be applied."""

from collections.abc import Container, Iterator, Sequence

from msgspec.structs import replace

from kdoctor.engine.commands import commands_for_all, fix_command
from kdoctor.engine.examination import Examination
from kdoctor.facts.objects.catalogue import is_among
from kdoctor.model.findings import Fix, LinkedFinding, lacks_only_harmless
from kdoctor.model.grouping import grouped, reach
from kdoctor.model.plan import Status, Step
from kdoctor.model.snapshot import Snapshot
from kdoctor.repair.plan import Plan
from kdoctor.repair.request import Request


def in_scope(exam: Examination, request: Request) -> list[LinkedFinding]:
    """A selector may pick a finding of the named checks, or one of its causes."""
    own = exam.own(request.names)
    if not request.has_selector:
        return own
    selected = filter(request.selects, exam.with_causes(own))
    return [each for each in selected if not _is_a_namesake(exam.snapshot, each)]


def _is_a_namesake(snapshot: Snapshot, finding: LinkedFinding) -> bool:
    """Whether its finalizer is another operator's, with the name of the uninstalled one's."""
    name, removed = str(finding.details.get("finalizer")), snapshot.options.controller_removed
    resource = snapshot.discovery.of(finding.object) if name in removed else None
    return resource is not None and not is_among(snapshot, removed, resource, name)


def make_plan(
    exam: Examination, request: Request, nudged: Container[str] = (), saved: Plan | None = None
) -> list[Step]:
    """The steps in the order that they run.

    The symptoms in `nudged` keep their nudge once their causes are gone. With a `saved` plan, only
    its steps are planned.
    """
    wanted = _wanted(exam, request)
    curable: dict[str, Sequence[Step]] = {}  # by finding, the steps that it goes with
    steps = []
    # A prerequisite is always a root cause, so this puts it before the live object that needs it.
    for finding in sorted(
        exam.findings.values(), key=lambda each: bool(each.caused_by or each.prerequisites)
    ):
        if finding.id in exam.ignored:
            continue
        before = _to_cure_first(exam, request, finding, curable)
        uncured = next((each for each in before if each.id not in curable), None)
        earlier = {s.finding: s for each in before for s in curable.get(each.id, ())}.values()
        fix = finding.fix if finding.id in wanted else None
        is_relieved = not (fix or uncured) and bool(before or finding.id in nudged)
        if is_relieved and not finding.fix:
            curable[finding.id] = list(earlier)
        if cure := finding.nudge if is_relieved else fix:
            stage = max((each.stage + 1 for each in earlier), default=int(bool(before)))
            step = _step(exam, request, finding, cure, uncured)
            step = replace(step, stage=stage, after=tuple(each.finding for each in earlier))
            steps.append(saved.vet(step) if saved else step)
            if fix and steps[-1].status == "planned":
                curable[finding.id] = steps[-1:]
    steps = _promising_no_return(steps)
    waves = grouped(sorted(steps, key=lambda step: step.stage), lambda step: step.wave).values()
    return _with_commands_for_all(exam, [step for wave in waves for step in wave])


def _promising_no_return(steps: list[Step]) -> list[Step]:
    """A change cannot be undone if another step takes its object away for good."""
    lost = {
        ref.key
        for step in steps
        if step.status == "planned"
        for ref in (
            *step.fix.reach.following,
            *(() if step.fix.reversible else step.fix.reach.taken),
        )
    }
    return [
        replace(step, fix=_in_part(step.fix)) if step.object.key in lost else step for step in steps
    ]


def _in_part(fix: Fix) -> Fix:
    return replace(fix, reversible=False, undoable_in_part=fix.reversible or fix.undoable_in_part)


def _to_cure_first(
    exam: Examination, request: Request, finding: LinkedFinding, curable: Container[str]
) -> list[LinkedFinding]:
    before = [exam.findings[name] for name in (*finding.caused_by, *finding.prerequisites)]
    before = [each for each in before if each.severity != "info"]
    if finding.fix and finding.fix.bypasses_causes and request.forces(finding):
        return [each for each in before if each.id in curable or each.id in finding.prerequisites]
    return before


def _with_commands_for_all(exam: Examination, steps: list[Step]) -> list[Step]:
    commands: dict[str, str] = {}
    withheld = (step for step in steps if step.status == "withheld")
    for alike in grouped(withheld, lambda step: step.likeness).values():
        if len(alike) > 1:
            findings = (exam.findings[step.finding] for step in alike)
            for part in grouped(findings, lacks_only_harmless).values():
                commands |= commands_for_all(exam.snapshot.options, part, exam.findings.values())
    return [replace(step, command_for_all=commands.get(step.finding)) for step in steps]


def _wanted(exam: Examination, request: Request) -> Container[str]:
    """Errors; and lesser findings that the user pointed at; and all that must be cured first."""
    pointed_at = bool(request.names) or request.has_selector
    targets = [
        finding.id
        for finding in in_scope(exam, request)
        if finding.id not in exam.ignored
        if finding.severity == "error" or pointed_at or (request.include_live and _is_live(finding))
    ]

    def earlier(name: str) -> Iterator[str]:
        finding = exam.findings[name]
        if name not in exam.ignored:
            yield from finding.caused_by
            yield from (
                finding.prerequisites if request.include_live or not _is_live(finding) else ()
            )

    return reach(targets, earlier)


def _step(
    exam: Examination,
    request: Request,
    finding: LinkedFinding,
    fix: Fix,
    uncured: LinkedFinding | None,
) -> Step:
    status: Status = "planned"
    reason = finding.message
    if fix.safety == "manual" or fix.operation is None:
        status, fix = "manual", replace(fix, safety="manual", operation=None)
    elif fix.live and not request.include_live:
        status, reason = "withheld", "it is not being deleted, so it needs --include-live"
    elif uncured:
        status, reason = "blocked", f"fix this first: {uncured.message}"
    elif fix.not_yet:
        status, reason = "blocked", fix.not_yet
    elif fix.safety == "risky" and not (request.forces(finding) or request.at_prompt):
        status = "withheld"
    if status == "planned":
        fix = replace(fix, harmless_hint="")
    if fix.operation:
        fix = replace(fix, command=fix_command(exam.snapshot.options, [finding], "--yes"))
    target = fix.operation.target if fix.operation else finding.object
    return Step(
        finding=finding.id,
        code=finding.code,
        object=target,
        fix=fix,
        status=status,
        reason=reason,
        finalizer=str(finding.details.get("finalizer") or "") or None,
        product=str(finding.details.get("product") or "") or None,
    )


def _is_live(finding: LinkedFinding) -> bool:
    return finding.fix is not None and finding.fix.live
