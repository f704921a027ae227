"""The commands that a report suggests."""

from collections.abc import Iterable, Sequence
from itertools import chain

from msgspec.structs import replace

from kdoctor.engine.link import symptoms_by_cause
from kdoctor.engine.urgency import root_causes, urgency, widest_harms
from kdoctor.model.findings import RANK, LinkedFinding, lacks_only_harmless
from kdoctor.model.grouping import grouped, reach
from kdoctor.model.notes import step_number
from kdoctor.model.options import Options
from kdoctor.model.shell import destroys


def with_command(options: Options, finding: LinkedFinding) -> LinkedFinding:
    if not finding.fix or not finding.fix.operation:
        return finding
    return replace(finding, fix=replace(finding.fix, command=fix_command(options, [finding])))


def fix_command(
    options: Options, alike: Sequence[LinkedFinding], *more: str, only: bool = True
) -> str:
    """The command that repairs just these. Without `only`, their finalizer alone selects them."""
    first = alike[0]
    words = [first.check, *more]
    if all(map(lacks_only_harmless, alike)):
        words += ["--harmless", str(first.details["finalizer"])]
    elif first.fix and first.fix.safety == "risky":
        words.append("--force")
    if first.fix and first.fix.live:
        words.append("--include-live")
    selectors = [
        (f"--{part}", str(each.details[part]))
        for part in ("finalizer", "webhook")
        for each in alike
        if part in each.details
    ]
    selectors += [("--only", each.object.argument) for each in alike if only]
    words += chain.from_iterable(dict.fromkeys(selectors))
    homes = {each.object.namespace for each in alike}
    namespace = homes.pop() if len(homes) == 1 else options.namespace
    return _fix(options, words, namespace)


def _fix(options: Options, words: Iterable[str], namespace: str | None) -> str:
    """What was harmless in this run stays so, since a step may wait for such a finalizer."""
    harmless = chain.from_iterable(("--harmless", name) for name in options.harmless)
    removed = chain.from_iterable(("--uninstalled", name) for name in options.controller_removed)
    return options.command("kdoctor", "fix", *words, *harmless, *removed, namespace=namespace)


def commands_for_all(
    options: Options, alike: Sequence[LinkedFinding], everything: Iterable[LinkedFinding]
) -> dict[str, str]:
    """By finding, as few commands as cover them all and force nothing else."""
    finalizer, ids = alike[0].details.get("finalizer"), {each.id for each in alike}
    homes = {each.object.namespace for each in alike}
    live = any(each.fix and each.fix.live for each in alike)
    is_forced = not lacks_only_harmless(alike[0])
    others = (
        each
        for each in everything
        if each.id not in ids and each.details.get("finalizer") == finalizer
        # One with no fix is a young deletion, which may be stuck by the time the command is run.
        if not each.fix or (each.fix.safety == "risky" and (live or not each.fix.live))
        if is_forced or not each.fix or lacks_only_harmless(each)
        if len(homes) > 1 or homes & {None, each.object.namespace}
    )
    if finalizer and not any(others):
        return dict.fromkeys(ids, fix_command(options, alike, "--yes", only=False))
    # Webhooks and their configurations would combine freely, and `-n` takes one namespace.
    parts = grouped(
        alike, lambda each: (each.object.namespace, "webhook" in each.details and each.object)
    )
    commands = ((part, fix_command(options, part, "--yes")) for part in parts.values())
    return {each.id: command for part, command in commands for each in part}


def next_command(options: Options, findings: Sequence[LinkedFinding]) -> str | None:
    """What to type about the worst of the findings, and among those about the widest harm."""
    worst = max((RANK[finding.severity] for finding in findings), default=0)
    notes = (note for each in findings if each.fix for note in each.fix.notes)
    if not worst or any(map(step_number, notes)):  # the steps say what comes next
        return None
    harms = widest_harms(findings)
    urgent = [finding for finding in findings if RANK[finding.severity] == worst]
    roots = sorted(root_causes(urgent), key=lambda each: urgency(each, harms))
    widest = [each for each in roots if urgency(each, harms) == urgency(roots[0], harms)]
    if any(map(is_repairable, widest)):
        return repair_command(options, list(filter(is_repairable, roots)), findings)
    symptoms = symptoms_by_cause(urgent)
    below = reach((each.id for each in widest), lambda n: (e.id for e in symptoms.get(n, ())))
    related = [*widest, *(each for each in urgent if each.id in below)]
    return first_command(related) or f"kdoctor explain {widest[0].code}"


def is_repairable(finding: LinkedFinding) -> bool:
    """Where there is a gentler cure, nothing must lead to the fix."""
    has_operation = finding.fix is not None and finding.fix.operation is not None
    return has_operation and not (finding.advice or finding.caused_by)


def repair_command(
    options: Options, wanted: Sequence[LinkedFinding], everything: Sequence[LinkedFinding]
) -> str:
    """A `fix` for the first that is wanted, and for as many others as it can safely take along."""
    with_gentler_cures = {each.check for each in everything if each.advice and each.fix}
    first = wanted[0]
    if first.check in with_gentler_cures and is_repairable(first):
        # The prompt will ask, and this line has no room to say when `--harmless` is right.
        first = replace(first, fix=first.fix and replace(first.fix, harmless_hint=""))
        return fix_command(options, [first], only="finalizer" not in first.details)
    taken = [first, *(each for each in wanted if each.check not in with_gentler_cures)]
    is_live = any(each.fix.live if each.fix else each.settles_by for each in taken)
    subject = options.inquiry.subject
    scope = ["--only", subject.argument] if subject else dict.fromkeys(e.check for e in taken)
    return _fix(options, (*scope, *(["--include-live"] if is_live else [])), options.namespace)


def first_command(findings: Iterable[LinkedFinding]) -> str | None:
    """Never one that destroys, since `Next:` has no room to say what would be lost."""
    for finding in findings:
        cures = finding.advice or filter(None, [finding.fix])
        if command := next(filter(None, (cure.command for cure in cures)), None):
            return f"kdoctor explain {finding.code}" if destroys(command) else command
    return None
