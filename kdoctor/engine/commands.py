"""The commands that a report suggests."""

from collections.abc import Sequence

from msgspec.structs import replace

from kdoctor.model.findings import RANK, Finding
from kdoctor.model.options import Options


def with_command(options: Options, finding: Finding) -> Finding:
    if not finding.fix or not finding.fix.operation:
        return finding
    return replace(finding, fix=replace(finding.fix, command=fix_command(options, finding)))


def fix_command(options: Options, finding: Finding, *more: str) -> str:
    """The command that repairs just this finding."""
    words = [finding.check, *more]
    if finding.fix and finding.fix.safety == "risky":
        words.append("--force")
    if finding.fix and finding.fix.live:
        words.append("--include-live")
    for part in ("finalizer", "webhook"):
        words += [f"--{part}", str(finding.details[part])] if part in finding.details else []
    words += ["--only", finding.object.argument]
    return options.command("kdoctor", "fix", *words, namespace=finding.object.namespace)


def next_command(options: Options, findings: Sequence[Finding]) -> str | None:
    """What to type about the worst of the findings."""
    worst = max((RANK[finding.severity] for finding in findings), default=0)
    if not worst or options.uninstall:  # whose report ends with the steps to take
        return None
    urgent = [finding for finding in findings if RANK[finding.severity] == worst]
    fixes = [
        (finding.check, finding.fix) for finding in urgent if finding.fix and not finding.caused_by
    ]
    if repairable := {check: fix for check, fix in fixes if fix.operation}:
        live = ["--include-live"] if any(fix.live for fix in repairable.values()) else []
        subject = options.subject
        scope = ["--only", subject.argument] if subject else list(repairable)
        return options.command("kdoctor", "fix", *scope, *live, namespace=options.namespace)
    commands = (fix.command for _, fix in fixes if fix.command)
    return next(commands, f"kdoctor explain {urgent[0].code}")
