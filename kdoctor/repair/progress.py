"""What `fix` remembers from one look to the next."""

import time
from collections.abc import Sequence
from datetime import datetime, timedelta

from kdoctor.engine.examination import Examination
from kdoctor.engine.link import symptoms_by_cause
from kdoctor.engine.reporting import unread_in
from kdoctor.model.findings import LinkedFinding
from kdoctor.model.grouping import reach
from kdoctor.model.plan import Step
from kdoctor.model.words import some
from kdoctor.resources.crds import CRDS

# A gap can be a reinstall in progress, so a fault must be seen twice, this far apart.
_STANDING_TIME = timedelta(seconds=15)
_LONGEST_SETTLING = timedelta(seconds=90)


class RepairProgress:
    def __init__(self, wait: timedelta | None = None) -> None:
        self.waits_until = None if wait is None else time.monotonic() + wait.total_seconds()
        self.symptoms: set[str] = set()  # of applied steps, and so expected to go
        self.lost_sight = False  # of something read before, so a missing finding proves nothing
        self._never_read: set[str] | None = None
        self._deleted_apis: set[str] = set()
        self._crd_groups: set[str] = set()  # of all looks
        self._fading: set[str] = set()  # groups that are unread, and whose last CRD has gone
        self._ripe_at: dict[object, float] = {}
        self._looked_at = 0.0
        self._settles_by: dict[tuple[str, str], datetime] = {}

    def note(self, exam: Examination, plan: Sequence[Step], started: float) -> None:
        """Take in a look. A fault that was absent from one starts afresh."""
        snapshot, now = exam.snapshot, time.monotonic()
        ripe_at = now + min(_STANDING_TIME, snapshot.options.stuck_after).total_seconds()
        self._ripe_at = {
            step.key: self._ripe_at.get(step.key, ripe_at)
            for step in plan
            if step.leaves_a_trace and ripe_at > now
        }
        self._looked_at = started
        unread = {gap.resource for gap in (*unread_in(snapshot), *exam.gaps)}
        self._never_read = unread if self._never_read is None else self._never_read & unread
        self.lost_sight = unread != self._never_read
        if (crds := snapshot.answers.get(CRDS.key)) and not crds.reason:
            groups = {_group_in(crd.name) for crd in crds.value or ()}
            self._fading = (self._crd_groups - groups) & set(map(_group_in, unread))
            self._crd_groups |= groups
        for finding in exam.findings.values():
            if finding.settles_by and finding.settles_by - snapshot.now <= _LONGEST_SETTLING:
                # Only the first date counts: a Lease that is renewed keeps moving it.
                self._settles_by.setdefault((finding.id, finding.code), finding.settles_by)

    def seconds_until_confirmed(self, step: Step) -> float:
        """Zero only if a look that began late enough has seen the fault."""
        ripe_at = self._ripe_at.get(step.key, 0.0)
        return 0.0 if ripe_at <= self._looked_at else max(0.01, ripe_at - time.monotonic())

    def expect_relief(self, exam: Examination, applied: Sequence[Step]) -> None:
        effects = symptoms_by_cause(exam.findings.values())
        cured = (step.finding for step in applied)
        reached = reach(cured, lambda name: (each.id for each in effects.get(name, ())))
        self.symptoms |= {name for name in reached if exam.findings[name].symptom}
        for step in applied:
            if step.object.is_api_service:
                version, _, group = step.object.name.partition(".")
                self._deleted_apis.add(f"{group}/{version}")

    def lingering(self, exam: Examination) -> list[LinkedFinding]:
        """Symptoms that are still there though nothing causes them any more."""
        present = (finding for name, finding in exam.findings.items() if name in self.symptoms)
        return [finding for finding in present if not finding.caused_by]

    def awaited(self, exam: Examination, scope: Sequence[LinkedFinding]) -> str:
        """What is still expected to change by itself, if anything."""
        snapshot = exam.snapshot
        if lingering := self.lingering(exam):
            return f"{some(finding.object for finding in lingering)} to go"
        for finding in scope:
            if finding.settles_by and self._may_yet_settle(finding, snapshot.now):
                return f"the state of {finding.object} and its controller to settle"
        stale = self._deleted_apis & snapshot.discovery.failed.keys()
        if stale and not any(each.object.is_api_service for each in exam.findings.values()):
            return f"discovery to drop {some(sorted(stale))}"
        # Without aggregated discovery, such a group is listed for a while and answers 404.
        return f"discovery to drop {some(sorted(self._fading))}" if self._fading else ""

    def _may_yet_settle(self, finding: LinkedFinding, now: datetime) -> bool:
        if self.waits_until is not None:  # most pods end long before their grace period does
            return time.monotonic() < self.waits_until
        settles_by = self._settles_by.get((finding.id, finding.code))
        return settles_by is not None and now <= settles_by


def _group_in(resource: str) -> str:
    return resource.partition(".")[2]
