"""The table that opens the report on a GitOps repository."""

from collections.abc import Iterator, Sequence

from kdoctor.model.report import VERDICTS, Verdict
from kdoctor.model.words import count
from kdoctor.output.lines import COLUMNS, Line, printable

HEADINGS = ("installation", "old", "new", "added", "changed", "deleted", "verdict")
_STYLES = {"error": "red", "unread": "yellow", "warning": "yellow"}
_SHORT_NAMES = {"kustomization": "ks", "helmrelease": "hr", "application": "app"}  # kubectl's
_ROWS = 10
_VERSION = 12


def worst_first(verdicts: Sequence[Verdict]) -> list[Verdict]:
    return sorted(verdicts, key=lambda each: VERDICTS.index(each.verdict))


def cells(each: Verdict) -> tuple[str, ...]:
    cluster = f" ({each.cluster.rpartition('/')[2]})" if each.cluster else ""
    old = each.old_version or ("none" if each.action == "install" else "-")
    new = each.new_version or ("none" if each.action == "remove" else "-")
    counts = ("?" if n is None else str(n) for n in (each.added, each.changed, each.deleted))
    return each.installation + cluster, old, new, *counts, each.verdict


def table(verdicts: Sequence[Verdict], verbose: bool) -> Iterator[Line]:
    """Without -v it fits a small screen, so a long name gets a short kind, or loses its middle."""
    if not verdicts:
        return
    shown = verdicts if verbose or len(verdicts) <= _ROWS else worst_first(verdicts)[: _ROWS - 1]
    heads = "INSTALLATION", "OLD", "NEW", "ADD", "CHANGE", "DELETE", "VERDICT"
    rows = [heads, *(tuple(map(printable, cells(each))) for each in shown)]
    if not verbose and sum(max(map(len, e)) + 1 for e in zip(*rows, strict=True)) > COLUMNS + 1:
        rows[1:] = [(_with_a_short_kind(first), *others) for first, *others in rows[1:]]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    if not verbose:
        widths[1:3] = (min(each, _VERSION) for each in widths[1:3])
        widths[0] = min(widths[0], COLUMNS - sum(widths[1:]) - len(widths))
    gap = "  " if verbose or sum(widths) + 2 * len(widths) <= COLUMNS else " "
    for row in rows:
        fitted = (_cut(cell, width).ljust(width) for cell, width in zip(row, widths, strict=True))
        style = "bold" if row is heads else _STYLES.get(row[-1], "")
        yield Line(gap.join(fitted).rstrip(), style=style, whole=True)
    if more := len(verdicts) - len(shown):
        yield Line(f"-v shows {count(more, 'more installation')}, none worse.", style="dim")
    yield Line()


def _with_a_short_kind(installation: str) -> str:
    kind, _, rest = installation.partition("/")
    return f"{_SHORT_NAMES.get(kind, kind)}/{rest}"


def _cut(text: str, width: int) -> str:
    start = (width - 2) // 3
    return text if len(text) <= width else f"{text[:start]}..{text[start + 2 - width :]}"
