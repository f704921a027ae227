"""What is left once `fix` has done what it was asked, and the command that goes on from there.

It only looks. Whatever that command would change, it shows and asks about first.
"""

import dataclasses
from collections.abc import Sequence

from msgspec.structs import replace

from kdoctor.engine.commands import is_repairable, next_command, repair_command, with_command
from kdoctor.engine.examination import Examination, examine
from kdoctor.engine.registry import Registry
from kdoctor.engine.reporting import unread_in
from kdoctor.engine.urgency import root_causes, urgency, widest_harms
from kdoctor.model.errors import KdoctorError
from kdoctor.model.findings import LinkedFinding
from kdoctor.model.options import Inquiry
from kdoctor.model.plan import WENT_WRONG, Step
from kdoctor.model.report import Report
from kdoctor.model.snapshot import Snapshot
from kdoctor.model.source import Source
from kdoctor.model.words import some
from kdoctor.repair.request import Request
from kdoctor.resources.namespaces import NAMESPACES, namespaces_by_name


def with_sequel(
    report: Report,
    source: Source,
    registry: Registry,
    last_look: Snapshot,
    request: Request,
    steps: Sequence[Step],
) -> Report:
    """The report of a `fix`, with what all other checks find, and with its `Next:`."""
    try:
        exam = examine(source, _widened(source, last_look), registry, ())
    except KdoctorError as error:  # what was repaired must still be reported
        note = f"What else is left could not be checked: {error}"
        return dataclasses.replace(report, notes=(*report.notes, note), next_command=None)
    options = exam.snapshot.options
    found = [with_command(options, f) for f in exam.own(()) if f.id not in exam.ignored]
    harms = widest_harms(found)
    in_order = sorted(found, key=lambda each: urgency(each, harms))
    wanted = _for_another_fix(in_order, request, steps)
    led_to = {each.id for each in wanted}
    if _is_held_up(steps):  # so this is no time to tidy up
        wanted = [each for each in wanted if each.severity != "info"]
    repair = repair_command(options, wanted, found) if wanted else None
    by_hand = [e for e in root_causes(in_order) if e.severity != "info" and not is_repairable(e)]
    by_hand = [replace(each, harm=harms[each.id]) for each in by_hand]
    is_worse = by_hand and (not wanted or urgency(by_hand[0], harms) < urgency(wanted[0], harms))
    advice = next_command(options, by_hand) if is_worse else None
    needs_a_prompt = bool(wanted) and _only_a_prompt_helps(wanted, request, steps)
    told = {each.id for each in report.findings}
    news = (e for e in found if e.severity != "info" or e.id in led_to)
    return dataclasses.replace(
        report,
        elsewhere=tuple(each for each in news if each.id not in told),
        next_command=advice or (None if needs_a_prompt else repair),
        later_command=repair if advice or needs_a_prompt else None,
        notes=(*report.notes, *_limits(report, exam, steps)),
    )


def _widened(source: Source, look: Snapshot) -> Snapshot:
    """A namespace that is going leaves most of its installation outside itself."""
    # With `include_live`, a controller that has only just gone shows before it is certain.
    options = replace(look.options, inquiry=Inquiry(include_live=True))
    if options.namespace and look.asked(NAMESPACES) and look.has(NAMESPACES):
        namespace = namespaces_by_name(look).get(options.namespace)
        if namespace is None or namespace.metadata.deletion_timestamp:
            return source.open(replace(options, namespace=None))
    return dataclasses.replace(look, options=options)


def _for_another_fix(
    findings: Sequence[LinkedFinding], request: Request, steps: Sequence[Step]
) -> list[LinkedFinding]:
    """Not what this run was told to leave, or could not do, or the commands would never end."""
    status = {step.finding: step.status for step in steps}
    wanted = [
        each
        for each in findings
        if status.get(each.id) in (None, "withheld", "planned")
        if _is_for_fix(each) or (_is_settling(each) and not request.include_live)
    ]
    return [] if all(status.get(each.id) == "planned" for each in wanted) else wanted


def _only_a_prompt_helps(
    wanted: Sequence[LinkedFinding], request: Request, steps: Sequence[Step]
) -> bool:
    """Whether this run has left them all for being risky, as the next with --yes would too."""
    risky = {
        step.finding
        for step in steps
        if step.status == "withheld" and step.fix.safety == "risky"
        if request.include_live or not step.fix.live
    }
    return all(each.id in risky for each in wanted)


def _is_held_up(steps: Sequence[Step]) -> bool:
    return any(step.status in (*WENT_WRONG, "declined") and not step.product for step in steps)


def _is_for_fix(finding: LinkedFinding) -> bool:
    """Of mere news, only what is left of a product. If that holds data, `fix` says what to do."""
    if finding.severity == "info":
        return bool(finding.fix and finding.details.get("product"))
    return is_repairable(finding)


def _is_settling(finding: LinkedFinding) -> bool:
    return finding.severity == "info" and finding.settles_by is not None


def _limits(report: Report, exam: Examination, steps: Sequence[Step]) -> list[str]:
    options, notes = exam.snapshot.options, []
    known = {gap.resource for gap in report.unread}
    gaps = (gap.resource for gap in (*unread_in(exam.snapshot), *exam.gaps))
    if unread := [each for each in gaps if each not in known]:
        notes.append(f"More may be left: the other checks could not read {some(unread)}.")
    if options.namespace and not steps:
        notes.append("Without -n, `fix` also finds what an uninstall left in the whole cluster.")
    return notes
