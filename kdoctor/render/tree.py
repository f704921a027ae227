"""Findings as a tree, with like ones folded, so that any number gives a short page."""

from collections.abc import Callable, Iterator, Sequence

from kdoctor.model.findings import LinkedFinding
from kdoctor.model.grouping import grouped
from kdoctor.model.words import count, some
from kdoctor.render.lines import Line

_LABELS = {
    "error": ("ERROR ", "bold red"),
    "warning": ("WARN  ", "bold yellow"),
    "info": ("info  ", "dim"),
}
_DEEPEST = 6
_MOST_BRANCHES = 8
_MOST_EVIDENCE = 5
_ALSO_NAMED = 2
_PROGRAMS = ("kubectl ", "helm ", "HELM_", "kdoctor ")  # after the number of a step

Children = Callable[[LinkedFinding], Sequence[LinkedFinding]]


class Tree:
    """`branch` labels each child: it says how the child relates to its parent."""

    def __init__(self, children: Children, branch: str) -> None:
        self._children = children
        self._branch = branch
        self._shown: set[str] = set()

    def lines(self, tops: Sequence[LinkedFinding]) -> Iterator[Line]:
        for alike in folded(tops):
            label, style = _LABELS[alike[0].severity]
            yield from self._node(alike, Line(alike[0].message, 0, label, style), depth=0)
            yield Line()

    def _node(self, alike: list[LinkedFinding], head: Line, depth: int) -> Iterator[Line]:
        first, *others = alike
        indent = head.indent + (len(head.label) if depth == 0 else 2)
        yield head
        if others:
            yield Line(some(map(_name, others), _ALSO_NAMED), indent, "Likewise: ")
        if all(each.id in self._shown for each in alike):
            return
        self._shown.update(each.id for each in alike)
        yield from _details(first, indent, brief=depth > 0 and bool(first.caused_by))
        below = {child.id: child for each in alike for child in self._children(each)}
        groups = folded(list(below.values()))
        if groups and depth >= _DEEPEST:
            yield from self._far_ends(list(below.values()), indent)
            return
        yield from self._branches(groups, indent, depth + 1)
        if rest_of := [each for group in groups[_MOST_BRANCHES:] for each in group]:
            text = f"{count(len(rest_of), 'other')}: {some(each.object for each in rest_of)}"
            yield Line(text, indent, self._branch, "cyan")

    def _branches(
        self, groups: list[list[LinkedFinding]], indent: int, depth: int
    ) -> Iterator[Line]:
        for group in groups[:_MOST_BRANCHES]:
            yield from self._node(
                group, Line(group[0].message, indent, self._branch, "cyan"), depth
            )

    def _far_ends(self, below: list[LinkedFinding], indent: int) -> Iterator[Line]:
        """Leap over the middle of a long chain."""
        seen = {each.id: each for each in below}
        while below:
            new = {c.id: c for each in below for c in self._children(each) if c.id not in seen}
            seen |= new
            below = list(new.values())
        ends = [each for each in seen.values() if not self._children(each)]
        if between := len(seen) - len(ends):
            yield Line(f"... {count(between, 'more link')} ...", indent, style="dim")
        yield from self._branches(folded(ends), indent, _DEEPEST)


def folded(findings: Sequence[LinkedFinding]) -> list[list[LinkedFinding]]:
    return list(grouped(findings, _likeness).values())


def _likeness(finding: LinkedFinding) -> object:
    """Alike: the same fault, explained and cured in the same way."""
    fix, details = finding.fix, finding.details
    manual = (fix.summary, fix.command) if fix and not fix.operation else None
    same = (details.get(key) for key in ("finalizer", "service", "release", "apiVersion", "node"))
    # What one manifest or one symptom observes is rarely true of the next.
    evidence = finding.evidence if finding.location or finding.code == "update-refused" else None
    fault = finding.code, finding.severity, finding.object.kind, evidence, *same
    return fault, fix and fix.safety, manual


def _name(finding: LinkedFinding) -> str:
    name = finding.details.get("webhook") or finding.object
    return f"{name} ({finding.location})" if finding.location else str(name)


def _details(finding: LinkedFinding, indent: int, brief: bool) -> Iterator[Line]:
    if finding.location:
        yield Line(str(finding.location), indent, "At ", whole=True)
    if not (brief and finding.symptom):
        yield from (Line(each, indent, "- ") for each in finding.evidence[:_MOST_EVIDENCE])
    if fix := finding.fix:
        yield Line(f"{fix.summary}.", indent, f"Fix ({fix.safety}): ", "bold")
        if fix.safety != "routine":
            yield from (
                Line(note, indent + 2, whole=note[3:].startswith(_PROGRAMS)) for note in fix.notes
            )
        if fix.command and not fix.operation:
            yield Line(fix.command, indent + 2, whole=True)
