"""What the formats for CI systems all say about a finding."""

from pathlib import Path

from kdoctor.model.findings import LinkedFinding
from kdoctor.model.refs import Location


def detail_lines(finding: LinkedFinding) -> list[str]:
    """What follows its message."""
    lines = [*finding.evidence, *(f"Caused by {cause}" for cause in finding.caused_by[:10])]
    lines += [f"Try: {each.summary}. {each.command or ''}".strip() for each in finding.advice]
    if fix := finding.fix:
        lines += [f"Fix ({fix.safety}): {fix.summary}", *fix.notes, *filter(None, [fix.command])]
    return lines


def checkout_path(location: Location) -> Path:
    """Relative to the working folder where possible, since pages match it against the checkout."""
    path = Path(location.template or location.file)
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
