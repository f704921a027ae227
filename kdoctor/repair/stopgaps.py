"""Steps that must not outlast their purpose: those whose operation has an `ending`."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from kdoctor.engine.examination import Examination
from kdoctor.engine.link import symptoms_by_cause
from kdoctor.kube.errors import ApiError
from kdoctor.model.discovery import Discovery
from kdoctor.model.findings import Fix
from kdoctor.model.plan import Step
from kdoctor.model.refs import ObjectRef
from kdoctor.repair.applying import StepRunner

_LAG_SECONDS = 10  # for every API server to take a change up


@dataclass
class Stopgap:
    step: Step
    ending: Step
    blocked: set[str]  # the findings that its own finding caused
    due_at: float
    until: list[ObjectRef]  # those that have not been seen to go
    has_helped: bool = False


class Stopgaps:
    """Those that this run has applied, and not yet taken back."""

    def __init__(self, runner: StepRunner) -> None:
        self._runner = runner
        self.open: list[Stopgap] = []
        self._looked_at = 0.0

    def add(self, exam: Examination, applied: Sequence[Step]) -> None:
        for step in applied:
            if operation := step.fix.operation and step.fix.operation.ending:
                fix = Fix.routine(operation)
                ending = Step(
                    finding=f"{step.finding}:end", code=step.code, object=step.object, fix=fix
                )
                blocked, due_at = _blocked(exam, step), time.monotonic() + _LAG_SECONDS
                self.open.append(Stopgap(step, ending, blocked, due_at, [*step.fix.until]))

    def note(self, exam: Examination, started: float, lost_sight: bool) -> None:
        """Take in a look. With `lost_sight`, a finding that is missing proves nothing."""
        self._looked_at = started
        for each in () if lost_sight else self.open:
            is_cured = each.step.finding not in exam.findings
            each.has_helped |= is_cured or not each.blocked <= _blocked(exam, each.step)

    @property
    def are_on_trial(self) -> bool:
        return any(not each.has_helped and self._looked_at < each.due_at for each in self.open)

    def to_end(self, discovery: Discovery) -> Iterator[Stopgap]:
        """Each is given once, with the reason on its `ending`."""
        for each in [*self.open]:
            while each.until and self._is_gone(discovery, each.until[-1]):
                each.until.pop()
            each.has_helped |= not each.until
            if not (each.until and each.has_helped):
                self.open.remove(each)
                why = "it did not help" if each.until else "the objects that it was for have gone"
                each.ending = replace(each.ending, reason=why)
                yield each

    def _is_gone(self, discovery: Discovery, ref: ObjectRef) -> bool:
        try:
            current = self._runner.read(discovery, ref)
        except ApiError:
            return False
        return current is None or ref.uid not in (None, current["metadata"].get("uid"))


def _blocked(exam: Examination, step: Step) -> set[str]:
    return {each.id for each in symptoms_by_cause(exam.findings.values()).get(step.finding, ())}
