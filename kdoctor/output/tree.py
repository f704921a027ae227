"""Findings as a tree, with like ones folded, so that any number gives a short page."""

import re
from collections.abc import Callable, Iterator, Sequence

from msgspec.structs import replace

from kdoctor.model.findings import LinkedFinding
from kdoctor.model.grouping import grouped
from kdoctor.model.notes import is_heading, step_number
from kdoctor.model.shell import is_command
from kdoctor.model.words import count, some
from kdoctor.output.lines import Line

LABELS = {
    "error": ("ERROR ", "bold red"),
    "warning": ("WARN  ", "bold yellow"),
    "info": ("info  ", "dim"),
}
_DEEPEST = 6
_MOST_BRANCHES = 8
_MOST_VARIANTS = 7
_MOST_EVIDENCE = 5
MOST_REACHED = 5
_ALSO_NAMED = 2

Children = Callable[[LinkedFinding], Sequence[LinkedFinding]]


class Tree:
    """`branch` labels each child: it says how the child relates to its parent."""

    def __init__(self, children: Children, branch: str, verbose: bool = False) -> None:
        self.verbose = verbose
        self._children = children
        self._branch = branch
        self._shown: set[str] = set()

    def news(self, tops: Sequence[LinkedFinding]) -> list[LinkedFinding]:
        """Without those that only name an object which another finding is about."""
        told = {each.object.key for each in tops if each.comes_first}
        return [e for e in tops if not (e.object.key in told and _is_bare(e)) or self._children(e)]

    def lines(self, tops: Sequence[LinkedFinding]) -> Iterator[Line]:
        for alike in self._folded(tops):
            label, style = LABELS[alike[0].severity]
            yield from self._node(alike, Line(alike[0].message, 0, label, style), depth=0)
            yield Line()

    def _folded(self, findings: Sequence[LinkedFinding]) -> list[list[LinkedFinding]]:
        return [[each] for each in findings] if self.verbose else folded(findings)

    def _node(
        self, alike: list[LinkedFinding], head: Line, depth: int, said: Sequence[str] = ()
    ) -> Iterator[Line]:
        """`said` is the evidence that stands just above, which is not repeated."""
        first, *others = alike
        if not self.verbose:
            first = replace(first, evidence=tuple(e for e in first.evidence if e not in said))
        indent = head.indent + (len(head.label) if depth == 0 else 2)
        yield head
        if others:
            yield Line(some(map(_name, others), _ALSO_NAMED), indent, "Likewise: ")
        if all(each.id in self._shown for each in alike):
            return
        self._shown.update(each.id for each in alike)
        is_brief = depth > 0 and bool(first.caused_by)
        yield from _details(first, indent, is_brief, self.verbose)
        below = list({child.id: child for each in alike for child in self._children(each)}.values())
        if below and depth >= _DEEPEST:
            yield from self._far_ends(below, indent)
        else:
            shown = () if is_brief and first.symptom else first.evidence[:_MOST_EVIDENCE]
            yield from self._branches(below, indent, depth + 1, shown)

    def _branches(
        self, below: list[LinkedFinding], indent: int, depth: int, said: Sequence[str] = ()
    ) -> Iterator[Line]:
        groups = self._folded(below)
        most = len(groups) if self.verbose else _MOST_BRANCHES
        for group in groups[:most]:
            head = Line(group[0].message, indent, self._branch, "cyan")
            yield from self._node(group, head, depth, said)
        if rest_of := [each for group in groups[most:] for each in group]:
            text = f"{count(len(rest_of), 'other')}: {some(each.object for each in rest_of)}"
            yield Line(text, indent, self._branch, "cyan")

    def _far_ends(self, below: list[LinkedFinding], indent: int) -> Iterator[Line]:
        """Leap over the middle of a long chain, or list it without indenting any further."""
        seen = {each.id: each for each in below}
        while below:
            new = {c.id: c for each in below for c in self._children(each) if c.id not in seen}
            seen |= new
            below = list(new.values())
        if self.verbose:
            for each in seen.values():
                yield Line(each.message, indent, self._branch, "cyan")
                yield from _details(each, indent + 2, brief=False, verbose=True)
            return
        ends = [each for each in seen.values() if not self._children(each)]
        if between := len(seen) - len(ends):
            yield Line(f"... {count(between, 'more link')} ...", indent, style="dim")
        yield from self._branches(ends, indent, _DEEPEST)


def _is_bare(finding: LinkedFinding) -> bool:
    """Whether it only holds a place for causes, and has none."""
    says_more = finding.caused_by or finding.evidence or finding.advice or finding.fix
    return finding.symptom and finding.severity == "info" and not says_more


def folded(findings: Sequence[LinkedFinding]) -> list[list[LinkedFinding]]:
    """Of one kind of fault, a few different explanations are shown, and the rest folded."""
    groups = []
    for alike in grouped(findings, _fault).values():
        variants = list(grouped(alike, _explanation).values())
        rest = [finding for variant in variants[_MOST_VARIANTS:] for finding in variant]
        groups += [*variants[:_MOST_VARIANTS], *filter(None, [rest])]
    return groups


def _fault(finding: LinkedFinding) -> object:
    details = finding.details
    if product := details.get("product"):
        return product, finding.severity, finding.fix and finding.fix.safety
    same = (details.get(key) for key in ("finalizer", "service", "release", "apiVersion", "node"))
    grade = finding.severity, finding.fix and finding.fix.safety
    evidence = finding.evidence if finding.is_particular else None
    return finding.code, finding.object.kind, grade, evidence, *same


def _explanation(finding: LinkedFinding) -> str:
    """Its cause and its manual cure, less the names and numbers that tell like objects apart."""
    fix, ref = finding.fix, finding.object
    manual = (fix.summary, fix.command) if fix and not fix.operation else ()
    words = re.split(r"[^\w.-]+", " ".join(map(str, (finding.details.get("cause"), *manual))))
    return " ".join(
        w for w in words if w not in (ref.name, ref.namespace) and not re.search(r"\d", w)
    )


def _name(finding: LinkedFinding) -> str:
    name = finding.details.get("webhook") or finding.object
    return (
        f"{name} ({where.unlocated_template or where})"
        if (where := finding.location)
        else str(name)
    )


def _details(finding: LinkedFinding, indent: int, brief: bool, verbose: bool) -> Iterator[Line]:
    if finding.location:
        yield Line(str(finding.location), indent, "At ", whole=True)
    if verbose or not (brief and finding.symptom):
        evidence = finding.evidence if verbose else finding.evidence[:_MOST_EVIDENCE]
        yield from (Line(each, indent, "- ") for each in evidence)
    for number, advice in enumerate(finding.advice):
        yield Line(f"{advice.summary}.", indent, "Then: " if number else "First: ", "bold")
        yield from [Line(advice.command, indent + 2, whole=True)] if advice.command else ()
    fix = finding.fix
    if not fix or (fix.bypasses_causes and finding.caused_by and fix.safety == "risky"):
        return
    label = ("Last resort" if fix.safety == "risky" else "Otherwise") if finding.advice else "Fix"
    yield Line(f"{fix.summary}.", indent, f"{label} ({fix.safety}): ", "bold")
    if fix.command and (not fix.operation or (finding.advice and fix.reversible)):
        yield Line(fix.command, indent + 2, whole=True)
    notes = fix.all_notes(None if verbose else MOST_REACHED)
    for note in notes if verbose or fix.safety != "routine" else ():
        label, text, is_whole = as_step(note)
        if is_heading(note):
            yield from (Line(), Line(note, indent, style="bold"))
        else:
            yield Line(text, indent + 2, label, whole=is_whole)


def as_step(note: str) -> tuple[str, str, bool]:
    """Its number, if it has one; the rest; and whether that is a command."""
    number = step_number(note)
    text = note.removeprefix(number)
    return number, text, bool(number) and is_command(text)
