"""One `fix`: look, plan, ask, wait, apply, and look again until the symptoms are gone."""

import dataclasses
import time
from collections.abc import Mapping, Sequence
from typing import Protocol

from msgspec.structs import replace

from kdoctor.engine.examination import examine
from kdoctor.engine.registry import Registry
from kdoctor.facts.controllers.activity import last_seen_writes
from kdoctor.kube.source import LiveCluster
from kdoctor.model.findings import Fix
from kdoctor.model.grouping import grouped
from kdoctor.model.options import Inquiry, Options
from kdoctor.model.plan import WENT_WRONG, Step
from kdoctor.model.snapshot import Cluster
from kdoctor.model.words import some
from kdoctor.operations import MigrateStorage, ToggleAnnotation
from kdoctor.repair.applying import StepRunner
from kdoctor.repair.ledger import MOST_ATTEMPTS, Ledger
from kdoctor.repair.migrating import migrate
from kdoctor.repair.plan import Plan
from kdoctor.repair.planning import in_scope, make_plan
from kdoctor.repair.progress import RepairProgress
from kdoctor.repair.request import Request
from kdoctor.repair.stopgaps import Stopgap, Stopgaps
from kdoctor.repair.survey import Survey

_MOST_ROUNDS = 30
_VERIFY_SECONDS = 90
_RECHECK_SECONDS = 2
_COMEBACK_SECONDS = 3  # for a controller to put back what it wants


class User(Protocol):
    """Whoever runs `fix` or `undo`: they agree to the steps, and hear how the work goes."""

    dry_run: bool

    def progress(self, what: str, done: int, total: int) -> None: ...

    def agree(self, cluster: Cluster, steps: Sequence[Step]) -> list[Step]:
        """Show the steps, and return those that may be applied."""

    def see(self, outcomes: Sequence[Step]) -> None:
        """Show what has just become of some steps."""

    def tell(self, news: str) -> None: ...

    def warn(self, sentence: str) -> None: ...


class Session:
    def __init__(
        self,
        source: LiveCluster,
        registry: Registry,
        options: Options,
        request: Request,
        user: User,
        saved: Plan | None = None,
    ) -> None:
        self._source, self._registry = source, registry
        inquiry = Inquiry(
            try_repairs=True, include_live=request.include_live, clearing=request.clearing
        )
        self._options = replace(options, inquiry=inquiry)
        self.request = request
        self._survey = Survey(source)
        self.runner = StepRunner(source.client, "fix", user.progress, self._survey)
        self._user = user
        self._saved = saved
        self._ledger = Ledger()
        self._last_write = 0.0
        self._earlier: Mapping[str, str] = {}
        self._rechecked: set[object] = set()
        self.recovery = RepairProgress(options.shutdown_wait)
        self._stopgaps = Stopgaps(self.runner)
        self._look()

    def plan(self) -> list[Step]:
        """The steps that `run` would first ask about."""
        self._wait_for_news()
        return self.steps

    def run(self) -> list[Step]:
        """Every step with its outcome. `exam` is then the final state."""
        for _ in range(_MOST_ROUNDS):
            self._wait_for_news()
            self._end_stopgaps()
            was_at_prompt = self._ask()
            due = self._ledger.due(self.steps)
            if not due or self.runner.halted:
                break
            ripe = [step for step in due if not self.recovery.seconds_until_confirmed(step)]
            stale = [step for step in ripe if step.fix.recheck and step.key not in self._rechecked]
            if not ripe or was_at_prompt:
                self._pause(min(map(self.recovery.seconds_until_confirmed, due)))
            elif stale:
                self._recheck(stale)
            else:
                self._apply(ripe)
            self._look()
            while self._stopgaps.are_on_trial:
                time.sleep(1)
                self._look()
        self._confirm()
        self._end_stopgaps()
        self._warn_of_stopgaps()
        return self._ledger.conclude(self.steps, self.exam.findings, self.recovery.lost_sight)

    def _look(self) -> None:
        started = time.monotonic()
        snapshot = dataclasses.replace(self._source.open(self._options), earlier=self._earlier)
        # Downstream checks show whether the symptoms go.
        names = (*self.request.names, *self._registry.downstream_of(self.request.names))
        self.exam = examine(self._source, snapshot, self._registry, names)
        self._survey.follow(self.exam.snapshot)
        findings = self.exam.findings.values()
        leaving = {each.details.get("finalizer") for each in findings if each.settles_by}
        self._earlier = last_seen_writes(self.exam.snapshot, leaving)
        self._look_seconds = time.monotonic() - started
        self.steps = make_plan(self.exam, self.request, self._ledger.agreed_findings, self._saved)
        self.recovery.note(self.exam, self.steps, started)
        self._stopgaps.note(self.exam, started, self.recovery.lost_sight)

    def _ask(self) -> bool:
        """Whether time may have passed at a prompt."""
        new = self._ledger.to_ask_about(self.steps)
        if new:
            self._ledger.record_consent(new, self._user.agree(self.exam.snapshot.cluster, new))
        return bool(new) and self.request.at_prompt

    def _pause(self, seconds: float) -> None:
        if seconds > 1:
            self._user.tell(f"Looking again in {seconds:.0f}s, in case a reinstall is under way.")
        time.sleep(seconds)

    def _recheck(self, steps: list[Step]) -> None:
        """Have each object's condition worked out anew, just before it is relied on."""
        self._user.tell(f"Asking the server to check {some(step.object for step in steps)} again.")
        failed: dict[str, Step] = {}
        try:
            failed |= self._toggle(steps, on=True)
            time.sleep(_RECHECK_SECONDS)
        finally:  # after Ctrl-C too
            failed |= self._toggle(steps, on=False)
        time.sleep(_RECHECK_SECONDS)
        for step in steps:
            if failure := failed.get(step.finding):
                reason = f"it could not be checked again: {failure.reason}"
                self._ledger.record([step.marked(failure.status, reason)])
            else:
                self._rechecked.add(step.key)

    def _toggle(self, steps: list[Step], on: bool) -> dict[str, Step]:
        """Returns those that went wrong, by finding."""
        toggles = [replace(s, fix=Fix.routine(ToggleAnnotation(s.object, on))) for s in steps]
        outcomes = self.runner.apply(self.exam.snapshot.discovery, toggles)
        return {each.finding: each for each in outcomes if each.status in WENT_WRONG}

    def _apply(self, steps: list[Step]) -> None:
        in_order = sorted(steps, key=lambda step: self._ledger.places[step.finding])
        waves = grouped(in_order, lambda step: step.wave).values()
        outcomes = [each for wave in waves for each in self._apply_wave(wave)]
        self._ledger.record(outcomes)
        applied = [step for step in outcomes if step.status == "applied"]
        self.recovery.expect_relief(self.exam, applied)
        self._stopgaps.add(self.exam, applied)
        self._last_write = time.monotonic()
        if any(step.status in ("failed", "refused") for step in outcomes):
            time.sleep(1)  # admission takes a moment to forget a webhook

    def _apply_wave(self, steps: list[Step]) -> list[Step]:
        discovery = self.exam.snapshot.discovery
        plain = [step for step in steps if not isinstance(step.fix.operation, MigrateStorage)]
        outcomes = self.runner.apply(discovery, plain)
        self._user.see(outcomes)
        for step in steps:
            if isinstance(step.fix.operation, MigrateStorage):
                outcomes.append(migrate(self.runner, discovery, step, step.fix.operation))
                self._user.see(outcomes[-1:])
        return outcomes

    def _end_stopgaps(self) -> None:
        """Take back each that has not helped, or has done its work. Its step said so."""
        due = list(self._stopgaps.to_end(self.exam.snapshot.discovery))
        for stopgap in due:
            self._end(stopgap)
        if due:
            self._look()

    def _end(self, stopgap: Stopgap) -> None:
        step, ending = stopgap.step, stopgap.ending
        self._user.tell(f"Taking back the change to {step.what}, since {ending.reason}.")
        for _ in range(MOST_ATTEMPTS):
            (outcome,) = self.runner.apply(self.exam.snapshot.discovery, [ending])
            if outcome.status != "failed":
                break
        if outcome.status in WENT_WRONG:
            step = step.marked("failed", "it could not be taken back")
        elif not stopgap.has_helped and outcome.status == "applied":
            step = step.marked("failed", "it did not help, and was taken back")
        elif not stopgap.has_helped:
            step = step.marked("reverted", "something else took it back at once")
        self._ledger.close(step, outcome)
        self._user.see([step, outcome])

    def _warn_of_stopgaps(self) -> None:
        in_effect = {step.finding for step in self._ledger.lasting_changes}
        for each in (each for each in self._stopgaps.open if each.step.finding in in_effect):
            self._user.warn(
                f"The change to {each.step.what} stays, since {each.until[-1]} has not gone yet. "
                "`kdoctor check` reports it until it is ended, and `kdoctor undo` ends it."
            )

    def _wait_for_news(self) -> None:
        """Until there is a step to take, or nothing more is expected to change."""
        deadline = max(time.monotonic() + _VERIFY_SECONDS, self.recovery.waits_until or 0)
        told = None
        while time.monotonic() < deadline:
            has_work = any(not step.waits for step in self._ledger.open(self.steps))
            scope = self.exam.with_causes(in_scope(self.exam, self.request))
            scope = [each for each in scope if each.id not in self._ledger.given_up]
            awaited = self.recovery.awaited(self.exam, scope)
            # The first plan waits for all the news, so that one question covers it.
            if not awaited or (has_work and self._ledger.agreed_findings):
                return
            if awaited != told:
                self._user.tell(f"Waiting for {awaited}.")
                told = awaited
            time.sleep(max(1.0, self._look_seconds))
            self._look()

    def _confirm(self) -> None:
        """Read what was changed once more, since a controller may have put it back."""
        applied = self._ledger.lasting_changes
        pause = self._last_write + _COMEBACK_SECONDS - time.monotonic()
        if pause > 0 and any(step.fix.reversible for step in applied):
            time.sleep(pause)
            self._look()
        doubtful = [
            step
            for step in applied
            if step.fix.reversible or step.finding in self.exam.findings or self.recovery.lost_sight
        ]
        self._ledger.record(self.runner.confirm(self.exam.snapshot.discovery, doubtful))
