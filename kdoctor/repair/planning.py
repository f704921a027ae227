"""Decide which findings `fix` takes on, and which of their steps may be applied."""

from collections.abc import Container, Iterator
from dataclasses import dataclass

from msgspec.structs import replace

from kdoctor.engine.commands import commands_for_all, fix_command
from kdoctor.engine.examination import Examination
from kdoctor.model.findings import Fix, LinkedFinding
from kdoctor.model.grouping import grouped, reach
from kdoctor.model.plan import Status, Step
from kdoctor.model.refs import ObjectRef
from kdoctor.repair.plan import Plan


@dataclass(frozen=True, kw_only=True)
class Request:
    """The arguments of `fix`."""

    names: tuple[str, ...] = ()
    finalizers: tuple[str, ...] = ()
    webhooks: tuple[str, ...] = ()
    only: tuple[ObjectRef, ...] = ()
    include_live: bool = False
    force: bool = False
    at_prompt: bool = False  # someone is there to type a risky step's name

    @property
    def has_selector(self) -> bool:
        return bool(self.finalizers or self.webhooks or self.only)

    def forces(self, finding: LinkedFinding) -> bool:
        return self.force and self.has_selector and self.selects(finding)

    def selects(self, finding: LinkedFinding) -> bool:
        return (
            (not self.finalizers or finding.details.get("finalizer") in self.finalizers)
            and (not self.webhooks or finding.details.get("webhook") in self.webhooks)
            and (not self.only or any(finding.object.key == ref.key for ref in self.only))
        )


def in_scope(exam: Examination, request: Request) -> list[LinkedFinding]:
    """A selector may pick a finding of the named checks, or one of its causes."""
    own = exam.own(request.names)
    return list(filter(request.selects, exam.with_causes(own))) if request.has_selector else own


def make_plan(exam: Examination, request: Request, nudged: Container[str] = ()) -> Plan:
    """The symptoms in `nudged` keep their nudge once their causes are gone."""
    wanted = _wanted(exam, request)
    curable: set[str] = set()
    steps = []
    # A prerequisite is always a root cause, so this puts it before the live object that needs it.
    for finding in sorted(
        exam.findings.values(), key=lambda each: bool(each.caused_by or each.prerequisites)
    ):
        if finding.id in exam.ignored:
            continue
        before = [exam.findings[name] for name in (*finding.caused_by, *finding.prerequisites)]
        before = [each for each in before if each.severity != "info"]
        if finding.fix and finding.fix.bypasses_causes and request.forces(finding):
            before = [
                each for each in before if each.id in curable or each.id in finding.prerequisites
            ]
        uncured = next((each for each in before if each.id not in curable), None)
        if finding.fix and finding.id in wanted:
            steps.append(_step(exam, request, finding, finding.fix, uncured, waits=bool(before)))
            if steps[-1].status == "planned":
                curable.add(finding.id)
        elif not uncured and (before or finding.id in nudged):
            if not finding.fix:
                curable.add(finding.id)
            if finding.nudge:
                steps.append(_step(exam, request, finding, finding.nudge, None, waits=bool(before)))
    cluster, now = exam.snapshot.cluster, exam.snapshot.now
    return Plan(cluster=cluster, made_at=now, steps=_with_commands_for_all(exam, steps))


def _with_commands_for_all(exam: Examination, steps: list[Step]) -> list[Step]:
    commands: dict[str, str] = {}
    withheld = (step for step in steps if step.status == "withheld")
    for alike in grouped(withheld, lambda step: step.likeness).values():
        if len(alike) > 1:
            findings = [exam.findings[step.finding] for step in alike]
            commands |= commands_for_all(exam.snapshot.options, findings, exam.findings.values())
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
    waits: bool,
) -> Step:
    status: Status = "planned"
    reason = finding.message
    if fix.safety == "manual" or fix.operation is None:
        status, fix = "manual", replace(fix, safety="manual", operation=None)
    elif fix.live and not request.include_live:
        status, reason = "withheld", "it is not being deleted, so it needs --include-live"
    elif uncured:
        status, reason = "blocked", f"first cure this: {uncured.message}"
    elif fix.not_yet:
        status, reason = "blocked", fix.not_yet
    elif fix.safety == "risky" and not (request.forces(finding) or request.at_prompt):
        status = "withheld"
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
        waits=waits,
        finalizer=str(finding.details.get("finalizer") or "") or None,
        product=str(finding.details.get("product") or "") or None,
    )


def _is_live(finding: LinkedFinding) -> bool:
    return finding.fix is not None and finding.fix.live
