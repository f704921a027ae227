"""What the formats for CI systems all say about a finding."""

import os
from pathlib import Path

from kdoctor.model.findings import LinkedFinding
from kdoctor.model.refs import Location
from kdoctor.output.tree import MOST_REACHED


def detail_lines(finding: LinkedFinding) -> list[str]:
    """What follows its message."""
    lines = [*finding.evidence, *(f"Caused by {cause}" for cause in finding.caused_by[:10])]
    lines += [f"Try: {each.summary}. {each.command or ''}".strip() for each in finding.advice]
    if fix := finding.fix:
        lines += [f"Fix ({fix.safety}): {fix.summary}", *fix.all_notes(MOST_REACHED)]
        lines += filter(None, [fix.command])
    return lines


def checkout_path(location: Location) -> Path:
    """Relative to the checkout where possible, since pages match it against that."""
    path = Path(location.unlocated_template or location.file)
    root = Path(os.environ.get("GITHUB_WORKSPACE") or Path.cwd())
    whole = Path(os.path.normpath(path.absolute()))
    return whole.relative_to(root) if whole.is_relative_to(root) else path
