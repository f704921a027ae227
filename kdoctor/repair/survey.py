"""Work out the reach of steps once more, from consistent reads, just before they are applied."""

import time
from collections.abc import Sequence
from dataclasses import replace

from msgspec import structs

from kdoctor.engine.gather import answered
from kdoctor.facts.deletion.reach import Cascade, cascade
from kdoctor.model.operations import Operation
from kdoctor.model.plan import Step
from kdoctor.model.queries import Objects
from kdoctor.model.reach import Reach
from kdoctor.model.snapshot import Snapshot, for_each
from kdoctor.model.source import Source
from kdoctor.model.words import some

# Thousands of steps go in many batches. Those share a survey while it is younger than this many
# times what it took, so that a large cluster is not read once for each.
_SHELF_LIFE = 4


class Survey:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._look: Snapshot | None = None
        self._latest: Snapshot | None = None
        self._good_until = 0.0

    def follow(self, look: Snapshot) -> None:
        """Take the types and the options from the look that the next steps are planned on."""
        self._look = look

    def expire(self) -> None:
        self._good_until = 0.0

    def vetted(self, steps: Sequence[Step]) -> list[Step]:
        """Each step, withheld if it now reaches further than was shown."""
        reaching = {s.finding: (s, op) for s in steps if (op := _if_it_reaches(s))}
        if not (reaching and self._look):
            return list(steps)
        removed = frozenset(op.target for _, op in reaching.values() if op.removes_object)

        def survey(snapshot: Snapshot) -> list[Cascade]:
            return for_each(
                lambda each: cascade(snapshot, each[1], each[0].fix.reach.finishing, removed),
                reaching.values(),
            )

        started = time.monotonic()
        is_fresh = self._latest is not None and started < self._good_until
        known = self._latest if self._latest and is_fresh else _blank(self._look, steps)
        self._latest, found = answered(self._source, known, survey)
        if not is_fresh:
            self._good_until = started + (1 + _SHELF_LIFE) * (time.monotonic() - started)
        now = dict(zip(reaching, found, strict=True))
        return [_vetted(s, now[s.finding].reach) if s.finding in now else s for s in steps]


def _if_it_reaches(step: Step) -> Operation | None:
    operation = step.fix.operation
    reaches = operation and (operation.removes_object or step.fix.reach.finishing)
    return operation if reaches else None


def _blank(look: Snapshot, steps: Sequence[Step]) -> Snapshot:
    """With no answers, but for the lists that hung, which are not waited for again."""
    hung = [
        query
        for query in look.queries
        if isinstance(query, Objects) and look.answers[query.key].reason == "timeout"
    ]
    homes = {step.object.namespace for step in steps}
    options = structs.replace(look.options, namespace=homes.pop() if len(homes) == 1 else None)
    blank = Snapshot(look.cluster, look.now, look.discovery, options, opened_at=look.opened_at)
    return replace(blank, queries=hung, answers={q.key: look.answers[q.key] for q in hung})


def _vetted(step: Step, now: Reach) -> Step:
    shown = step.fix.reach
    if more := now.beyond(shown.objects):
        reason = f"it would now delete more than was shown: {some(more)}"
    elif unread := [each for each in now.unseen if each not in shown.unseen]:
        reason = f"it may own objects that can no longer be read: {some(unread)}"
    else:
        reach = Reach.of_all([shown, now]) if {*now.finishing} - {*shown.finishing} else shown
        return structs.replace(step, fix=structs.replace(step.fix, reach=reach))
    return step.marked("withheld", reason)
