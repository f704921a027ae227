"""Plans, and what became of them."""

import itertools
from collections.abc import Hashable, Iterable, Iterator, Sequence

from kdoctor.model.grouping import grouped
from kdoctor.model.plan import WENT_WRONG, Status, Step
from kdoctor.model.reach import Reach
from kdoctor.model.words import count, some
from kdoctor.output.lines import Line
from kdoctor.output.summary import Entry, others

_OUTCOMES: dict[Status, tuple[str, str]] = {
    "applied": ("Done", "bold green"),
    "unneeded": ("Not needed", "dim"),
    "declined": ("Declined", "yellow"),
    "planned": ("Planned", "bold"),
    "withheld": ("Left alone", "bold yellow"),
    "blocked": ("Blocked", "bold yellow"),
    "manual": ("By hand", "bold yellow"),
    "irreversible": ("Cannot be undone", "bold yellow"),
    "refused": ("Refused", "bold red"),
    "failed": ("Failed", "bold red"),
    "reverted": ("Reverted", "bold red"),
}
_MOST_OBJECTS = 10
_MOST_WITH_ONE_FINALIZER = 200  # the finalizer says which they are, and so its name is typed
_MOST_NOTES = 8
_MOST_COMMANDS = 3


class Transcript:
    """Numbers steps as they are first shown, and shows no outcome twice."""

    def __init__(self, is_of_undo: bool = False) -> None:
        self._is_of_undo = is_of_undo  # whose steps have no grade, and no way back but `fix`
        self._numbers: dict[str, int] = {}  # by finding
        self._counter = itertools.count(1)
        self._shown: set[tuple[str, Status]] = set()

    def name(self, steps: Iterable[Step]) -> str:
        """`Step 2`, or `Steps 1, 3 and 4`."""
        *earlier, last = sorted({self._numbers[step.finding] for step in steps})
        if len(earlier) > _MOST_OBJECTS:
            return f"Steps {some([*earlier, last], _MOST_OBJECTS)}"
        return f"Steps {', '.join(map(str, earlier))} and {last}" if earlier else f"Step {last}"

    def plan_lines(self, context: str, steps: Sequence[Step]) -> Iterator[Line]:
        yield Line(f"Plan for the context {context}:", style="bold")
        for alike in grouped(steps, lambda step: (step.stage, step.likeness)).values():
            number, fix = next(self._counter), alike[0].fix
            self._numbers |= {step.finding: number for step in alike}
            grade = "" if self._is_of_undo else f" ({fix.safety}, {_way_back(alike[0])})"
            style = "bold" if fix.safety == "routine" else "bold red"
            yield Line(fix.summary + grade, label=f"{number:2}. ", style=style)
            yield from _body(alike, in_full=True)
        yield Line()

    def reminder_lines(self, alike: list[Step], with_notes: bool) -> Iterator[Line]:
        """What a prompt is about."""
        fix = alike[0].fix
        style = "bold" if fix.safety == "routine" else "bold red"
        yield Line(fix.summary, label=f"{self.name(alike)} ({fix.safety}): ", style=style)
        yield _objects(alike)
        if with_notes:
            yield from _notes(alike, _MOST_OBJECTS)

    def outcome_lines(self, steps: Sequence[Step]) -> list[Line]:
        new = [step for step in steps if (step.finding, step.status) not in self._shown]
        self._shown |= {(step.finding, step.status) for step in new}
        order = list(_OUTCOMES)
        new.sort(key=lambda step: (order.index(step.status), self._numbers.get(step.finding, 0)))
        groups = grouped(new, lambda step: (self._numbers.get(step.finding), _outcome(step)))
        return [line for (n, _), alike in groups.items() for line in _outcome_lines(n, alike)]


def step_entries(steps: Sequence[Step]) -> list[Entry]:
    """For the summary: a line for each group of like steps, with what went wrong first."""
    order = [*WENT_WRONG, *_OUTCOMES]
    groups = grouped(sorted(steps, key=lambda step: order.index(step.status)), _outcome)
    return list(map(_entry, groups.values()))


def _entry(alike: list[Step]) -> Entry:
    first = alike[0]
    word, style = _OUTCOMES[first.status]
    has_reason = first.status in (*WENT_WRONG, "blocked") and first.reason
    return Entry(
        label=f"{word}: ",
        style=style,
        subject=f"{first.fix.summary}, on {first.what}" if has_reason else first.fix.summary,
        cause=f": {first.reason}" if has_reason else f". On: {first.what}",
        ending=others(len(alike)),
        noun="change",
        number=len(alike),
        kind=first.status,
        most_rows=4 if has_reason else 2,
    )


def _way_back(step: Step) -> str:
    if not step.leaves_a_trace:
        return "harmless"
    if step.fix.undoable_in_part:
        return "can be undone ONLY IN PART"
    return "can be undone" if step.fix.reversible else "CANNOT BE UNDONE"


def _outcome_lines(number: int | None, alike: list[Step]) -> Iterator[Line]:
    first = alike[0]
    is_left = first.status in ("withheld", "manual")
    word, style = _OUTCOMES[first.status]
    grade = " (risky)" if first.status == "withheld" and first.fix.safety == "risky" else ""
    place = f" (step {number})" if number else grade
    yield Line(f"{first.fix.summary}{place}", label=f"{word}: ", style=style)
    if first.status in ("applied", "declined"):
        yield _objects(alike)
    else:
        yield from _body(alike, with_notes=is_left, in_full=first.status == "withheld")
    if is_left:
        each_one = (step.command_for_all or step.fix.command for step in alike)
        commands = dict.fromkeys(filter(None, each_one))
        yield from (Line(each, 6, whole=True) for each in list(commands)[:_MOST_COMMANDS])
        if len(commands) > _MOST_COMMANDS:
            yield Line("There are more commands. -o json shows them all.", 4)
    if first.status == "irreversible":
        backups = [step.backup for step in alike[:_MOST_COMMANDS] if step.backup]
        yield from (Line(each, 4, "Backup: ", whole=True) for each in backups)


def _outcome(step: Step) -> Hashable:
    obstacle = step.status in (*WENT_WRONG, "blocked", "unneeded") and step.reason
    # An answer that differs only by the object's name is the same answer.
    obstacle = obstacle and obstacle.replace(f'"{step.object.name}"', "")
    return step.status, step.likeness, obstacle


def _objects(alike: list[Step], most: int = _MOST_OBJECTS) -> Line:
    """Parts of one object, such as webhooks, name it once."""
    whole = f" in {alike[0].object}"
    whole = whole if all(step.what.endswith(whole) for step in alike) else ""
    return Line(some((e.what.removesuffix(whole) for e in alike), most) + whole, 4, "On: ", "dim")


def _body(alike: list[Step], with_notes: bool = True, in_full: bool = False) -> Iterator[Line]:
    """`in_full` is for what someone is about to agree to, or to force."""
    is_a_crowd = alike[0].finalizer and len(alike) > _MOST_WITH_ONE_FINALIZER
    yield _objects(alike, len(alike) if in_full and not is_a_crowd else _MOST_OBJECTS)
    if alike[0].reason:
        yield Line(alike[0].reason, 4, "Why: ", "dim")
    if with_notes:
        yield from _notes(alike, None if in_full else _MOST_OBJECTS)


def _notes(alike: list[Step], most_reached: int | None) -> Iterator[Line]:
    notes = grouped(((note, s) for s in alike for note in s.fix.notes), lambda each: each[0])
    points = []
    for note, pairs in list(notes.items())[:_MOST_NOTES]:
        about = "" if len(pairs) == len(alike) else f"{some(step.what for _, step in pairs)}: "
        points.append(about + note)
    if (rest := len(notes) - _MOST_NOTES) > 0:
        points.append(f"{count(rest, 'more note')}. --dry-run -o json shows them all.")
    points += Reach.of_all([step.fix.reach for step in alike]).sentences(most_reached)
    points += filter(None, dict.fromkeys(step.fix.harmless_hint for step in alike))
    return (Line(each, 4, "- ") for each in points)
