"""One `fix`: look, plan, ask, wait, apply, and look again until the symptoms are gone."""

import time
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Protocol

from msgspec.structs import replace

from kdoctor.engine.examination import Examination
from kdoctor.engine.reporting import unread_in
from kdoctor.kube.lanes import side_by_side
from kdoctor.model.operations import MigrateStorage
from kdoctor.model.plan import Step
from kdoctor.model.snapshot import Cluster
from kdoctor.repair.applying import REPLACED, Applier
from kdoctor.repair.migration import migrate
from kdoctor.repair.planning import Request, in_scope, make_plan
from kdoctor.repair.watching import Watch

_MOST_ROUNDS = 30
_MOST_ATTEMPTS = 3
_VERIFY_SECONDS = 90
_COMEBACK_SECONDS = 3  # for a controller to put back what it wants


class Operator(Protocol):
    """The person, or the flag, that says yes."""

    def agree(self, cluster: Cluster, steps: Sequence[Step]) -> list[Step]:
        """Show the steps, and return those that may be applied."""

    def tell(self, news: str) -> None: ...


class Session:
    def __init__(
        self,
        look: Callable[[], Examination],
        request: Request,
        applier: Applier,
        operator: Operator,
    ) -> None:
        self._take_a_look = look
        self._request = request
        self._applier = applier
        self._operator = operator
        self._agreed: dict[object, Step] = {}
        self._outcomes: dict[str, Step] = {}  # by finding
        self._attempts: Counter[str] = Counter()
        self._last_write = 0.0
        self._never_read: set[str] | None = None
        self.watch = Watch()
        self._look()

    def run(self) -> list[Step]:
        """Every step with its outcome. `exam` is then the final state."""
        for _ in range(_MOST_ROUNDS):
            self._wait_for_news()
            asked = self._ask()
            due = [
                step for step in self._open_steps() if step.key in self._agreed and not step.waits
            ]
            if not due or self._applier.halted:
                break
            delay = max(self.watch.time_to_stand(step) for step in due)
            if delay > 1:
                self._operator.tell(
                    f"Looking again in {delay:.0f}s, in case a reinstall is under way."
                )
            if delay > 0 or asked:
                time.sleep(delay)
            else:
                self._apply(due)
            self._look()
        self._confirm()
        return self._conclude()

    def _look(self) -> None:
        started = time.monotonic()
        self.exam = self._take_a_look()
        self._look_seconds = time.monotonic() - started
        unread = {gap.resource for gap in (*unread_in(self.exam.snapshot), *self.exam.gaps)}
        self._never_read = unread if self._never_read is None else self._never_read & unread
        self._lost_sight = unread != self._never_read  # a missing finding then proves nothing
        self._plan = make_plan(self.exam, self._request, {s.finding for s in self._agreed.values()})
        self.watch.note(self.exam, self._plan, started)

    def _open_steps(self) -> list[Step]:
        """Planned, and neither done with nor tried too often."""
        return [
            step
            for step in self._plan
            if step.status == "planned" and self._attempts[step.finding] < _MOST_ATTEMPTS
            if (last := self._outcomes.get(step.finding)) is None
            or last.status in ("failed", "refused")
        ]

    def _ask(self) -> bool:
        """Whether time may have passed at a prompt."""
        known = {step.finding: step.object.uid for step in self._agreed.values()}
        new = [step for step in self._open_steps() if step.key not in self._agreed]
        for step in new:
            if known.get(step.finding, step.object.uid) != step.object.uid:
                self._outcomes[step.finding] = replace(step, status="unneeded", reason=REPLACED)
        new = [step for step in new if step.finding not in self._outcomes]
        if not new:
            return False
        self._agreed |= {
            step.key: step for step in self._operator.agree(self.exam.snapshot.cluster, new)
        }
        for step in new:
            if step.key not in self._agreed:
                self._outcomes[step.finding] = replace(step, status="declined")
        return self._request.at_prompt

    def _apply(self, due: list[Step]) -> None:
        discovery = self.exam.snapshot.discovery
        self._attempts.update(step.finding for step in due)
        migrations = [step for step in due if isinstance(step.fix.operation, MigrateStorage)]
        others = [step for step in due if not isinstance(step.fix.operation, MigrateStorage)]
        outcomes = self._applier.apply(discovery, others)
        outcomes += [migrate(self._applier, discovery, step) for step in migrations]
        self._outcomes |= {step.finding: step for step in outcomes}
        self.watch.expect_relief(self.exam, [step for step in outcomes if step.status == "applied"])
        self._last_write = time.monotonic()
        if any(step.status in ("failed", "refused") for step in outcomes):
            time.sleep(1)  # admission takes a moment to forget a webhook

    def _wait_for_news(self) -> None:
        """Until there is a step to take, or nothing more is expected to change."""
        deadline = time.monotonic() + _VERIFY_SECONDS
        told = None
        while time.monotonic() < deadline:
            has_work = any(not step.waits for step in self._open_steps())
            scope = self.exam.with_causes(in_scope(self.exam, self._request))
            awaited = self.watch.awaited(self.exam, scope)
            if not awaited or (has_work and self._agreed):
                return
            if awaited != told:
                self._operator.tell(f"Waiting for {awaited}.")
                told = awaited
            time.sleep(max(1.0, self._look_seconds))
            self._look()

    def _confirm(self) -> None:
        """Read what was changed once more, since a controller may have put it back."""
        applied = [s for s in self._outcomes.values() if s.status == "applied" and s.fix.operation]
        applied = [s for s in applied if s.fix.operation and s.fix.operation.verifiable]
        pause = self._last_write + _COMEBACK_SECONDS - time.monotonic()
        if pause > 0 and any(step.fix.reversible for step in applied):
            time.sleep(pause)
            self._look()
        doubtful = [s for s in applied if s.fix.reversible or s.finding in self.exam.findings]
        for step in side_by_side(self._confirmed, applied if self._lost_sight else doubtful):
            self._outcomes[step.finding] = step

    def _confirmed(self, step: Step) -> Step:
        operation = step.fix.operation
        holds = operation and self._applier.is_in_effect(self.exam.snapshot.discovery, operation)
        if holds is None:
            return replace(step, status="failed", reason="it was written, but cannot be read back")
        reason = "it is there again: something puts it back, or holds it"
        return step if holds else replace(step, status="reverted", reason=reason)

    def _conclude(self) -> list[Step]:
        gone = "the fault had gone at the second look"
        steps = {
            s.finding: replace(s, status="unneeded", reason=gone) for s in self._agreed.values()
        }
        if self._lost_sight:
            unseen = "the second look could not read all that the first did"
            steps = {name: replace(s, status="failed", reason=unseen) for name, s in steps.items()}
        for step in self._plan:
            never_due = replace(
                step, status="blocked", reason="an earlier step was not carried out"
            )
            steps[step.finding] = never_due if step.status == "planned" else step
        for name, step in self._outcomes.items():
            cured = step.status in ("failed", "refused") and name not in self.exam.findings
            cured = cured and not self._lost_sight
            steps[name] = (
                replace(step, status="unneeded", reason="the fault has gone") if cured else step
            )
        return list(steps.values())
