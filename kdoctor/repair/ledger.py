"""Which steps of a `fix` were agreed to, and what became of each."""

from collections import Counter
from collections.abc import Collection, Container, Iterable, Sequence

from msgspec.structs import replace

from kdoctor.model.plan import Step
from kdoctor.repair.applying import REPLACED

MOST_ATTEMPTS = 3
_WORTH_RETRYING = ("failed", "refused", "withheld")  # withheld at the last moment
_UNCONFIRMED = "the server did not confirm the write, but the fault has gone"


class Ledger:
    """All by the id of the step's finding."""

    def __init__(self) -> None:
        self._agreed: dict[str, Step] = {}
        self._outcomes: dict[str, Step] = {}
        self._attempts: Counter[str] = Counter()
        self._closed: set[str] = set()
        self._unconfirmed: dict[str, Step] = {}  # writes that may have been made
        self.places: dict[str, int] = {}  # in the plans as they were shown
        self.given_up: set[str] = set()  # declined, or in need of a step that was

    @property
    def agreed_findings(self) -> Collection[str]:
        return self._agreed.keys()

    @property
    def lasting_changes(self) -> list[Step]:
        lasting = (step for name, step in self._outcomes.items() if name not in self._closed)
        return [s for s in lasting if s.status == "applied" and s.leaves_a_trace]

    def open(self, plan: Sequence[Step]) -> list[Step]:
        """Planned, and neither done with nor tried too often."""
        return [
            step
            for step in plan
            if step.status == "planned" and self._attempts[step.finding] < MOST_ATTEMPTS
            if step.finding not in self._closed
            if step.finding not in self._outcomes
            or self._outcomes[step.finding].status in _WORTH_RETRYING
        ]

    def to_ask_about(self, plan: Sequence[Step]) -> list[Step]:
        """New steps, and those that are no longer what was agreed to. A replacement is left."""
        new = []
        for step in self.open(plan):
            agreed = self._agreed.get(step.finding)
            if agreed and agreed.object.uid != step.object.uid:
                self.record([step.marked("unneeded", REPLACED)])
            elif not self._is_agreed(step):
                new.append(step)
        return new

    def due(self, plan: Sequence[Step]) -> list[Step]:
        return [step for step in self.open(plan) if self._is_agreed(step) and not step.waits]

    def record_consent(self, asked: Sequence[Step], agreed: Sequence[Step]) -> None:
        self._agreed |= {step.finding: step for step in agreed}
        for step in asked:
            self.places.setdefault(step.finding, len(self.places))
        declined = [step for step in asked if not self._is_agreed(step)]
        self.record(replace(step, status="declined") for step in declined)
        self.given_up |= {step.finding for step in declined}
        for step in asked if agreed else ():  # in order, so that a whole chain is blocked
            if not self.given_up.isdisjoint(step.after):
                self.given_up.add(step.finding)
                self.record([step.marked("blocked", "it needs a step that was declined")])

    def record(self, outcomes: Iterable[Step]) -> None:
        for step in outcomes:
            self._outcomes[step.finding] = step
            if step.obstacle == "unconfirmed" and step.leaves_a_trace:
                self._unconfirmed[step.finding] = step
            self._attempts[step.finding] += 1

    def close(self, *outcomes: Step) -> None:
        """Their last word: they are neither tried again nor read back."""
        self.record(outcomes)
        self._closed |= {step.finding for step in outcomes}

    def conclude(
        self, plan: Sequence[Step], faults: Container[str], lost_sight: bool
    ) -> list[Step]:
        """With `lost_sight`, a fault that is not among `faults` may be there all the same."""
        planned = {step.finding: step for step in plan}
        names = {**self._agreed, **planned, **self._outcomes}
        return [self._final(name, planned.get(name), name in faults, lost_sight) for name in names]

    def _final(self, name: str, planned: Step | None, faulty: bool, lost_sight: bool) -> Step:
        if outcome := self._outcomes.get(name):
            is_settled = name in self._closed or outcome.status not in _WORTH_RETRYING
            if not (is_settled or faulty or lost_sight):
                outcome = outcome.marked("unneeded", "the fault has gone")
            if outcome.status == "unneeded" and not faulty and name in self._unconfirmed:
                return self._unconfirmed[name].marked("applied", _UNCONFIRMED)
            return outcome
        if planned and planned.status != "planned":
            return planned
        if planned and planned.waits:
            return planned.marked("blocked", "an earlier step was not carried out")
        if planned:
            return planned.marked("blocked", "the run ended first; run it again")
        if lost_sight:
            reason = "kdoctor checked again, and could not read everything that it read before"
            return self._agreed[name].marked("failed", reason)
        reason = "the problem was gone when kdoctor checked again"
        return self._agreed[name].marked("unneeded", reason)

    def _is_agreed(self, step: Step) -> bool:
        agreed = self._agreed.get(step.finding)
        if agreed is None or agreed.key != step.key:
            return False
        return not step.fix.reach.beyond(agreed.fix.reach.objects)
