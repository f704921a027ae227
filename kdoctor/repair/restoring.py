"""Carry out the steps of an `undo`, each after whatever it needs to exist."""

import time
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from kdoctor.engine.gather import fetch
from kdoctor.kube.errors import ApiError
from kdoctor.kube.source import LiveCluster
from kdoctor.model.findings import Fix
from kdoctor.model.grouping import grouped
from kdoctor.model.operations import Json, Operation
from kdoctor.model.options import Inquiry, Options
from kdoctor.model.plan import Step
from kdoctor.model.refs import Key, ObjectRef, split_api_version
from kdoctor.operations.delete_object import Reattach, Recreate, RestoreStatus
from kdoctor.repair.applying import StepRunner
from kdoctor.resources.crds import CRDS

_LONGEST_WAIT = 30  # seconds, for a deletion to finish or a type to be served
_CONTAINERS, _OBJECTS, _CHANGES, _LAST = range(4)


class Restoration:
    def __init__(self, source: LiveCluster, runner: StepRunner) -> None:
        self._source, self._runner = source, runner
        self._discover()

    def dry_run(self, steps: Sequence[Step]) -> list[Step]:
        """In order. A step that needs an earlier one cannot be tried yet, and stays planned."""
        steps = sorted(steps, key=_phase)
        for _ in self._patiently():
            tried = self._runner.dry_run(self.snapshot.discovery, steps)
            if not any(_backup_in(each) and each.obstacle == "being-deleted" for each in tried):
                break
        coming = {p for each in tried if each.status == "planned" for p in _provided_by(each)}
        back = {each.object.key for each in tried if _was_done(each)}
        trials = {each.finding: each for each in tried}

        def foreseen(step: Step) -> Step:
            trial, owners = trials[step.finding], [trials[name] for name in step.after]
            # While its owner is missing, the garbage collector may still come for it.
            is_unsafe = any(each.status == "planned" for each in owners)
            if owners and not (is_unsafe or any(map(_was_done, owners))):
                return trial.marked("unneeded", "its owner is not restored")
            if _was_done(trial) and (is_unsafe or self._lacks_something(step, back)):
                return step
            return _not_passed_over(trial) if coming.isdisjoint(_needed_by(step)) else step

        return list(map(foreseen, steps))

    def apply(self, planned: Sequence[Step], others: Sequence[Step]) -> list[Step]:
        """Every step with its outcome."""
        phases = grouped(planned, _phase)
        done = self._apply(phases.get(_CONTAINERS, []), ())
        self._await_types(done)
        done += self._apply(phases.get(_OBJECTS, []), done)
        done += self._apply(phases.get(_CHANGES, []), done)
        done = self._completed(done, others)
        if _LAST in phases:
            done = self._completed(done + self._apply(phases[_LAST], done), others)
        return [*others, *self._runner.confirm(self.snapshot.discovery, done)]

    def _discover(self) -> None:
        opened = self._source.open(Options(inquiry=Inquiry(try_repairs=True)))
        self._served = opened.discovery
        self.snapshot = fetch(self._source, opened, [CRDS])

    def _patiently(self) -> Iterator[None]:
        deadline = time.monotonic() + _LONGEST_WAIT
        yield
        while time.monotonic() < deadline:
            time.sleep(0.5)
            self._discover()
            yield

    def _await_types(self, done: Sequence[Step]) -> None:
        names = [s.object.name for s in done if s.status == "applied" and s.object.is_crd]
        for _ in self._patiently():
            if all(self._served.named(n) and self.snapshot.discovery.named(n) for n in names):
                return

    def _apply(self, steps: Sequence[Step], done: Sequence[Step]) -> list[Step]:
        created = {each.object.key for each in done if each.status == "applied"}
        steps = [_at_any_uid(each) if each.object.key in created else each for each in steps]
        outcomes = self._runner.apply(self.snapshot.discovery, steps)
        # The controller of a restored owner may have made the same dependent a moment earlier.
        failed = {each.finding: each for each in outcomes if each.status == "failed"}
        outcomes = [each for each in outcomes if each.finding not in failed]
        retries = [each for each in steps if each.finding in failed]
        for each in self._runner.apply(self.snapshot.discovery, retries):
            was_made = failed[each.finding].obstacle == "unconfirmed" and _was_done(each)
            outcomes.append(failed[each.finding].marked("applied", "") if was_made else each)
        return list(map(_not_passed_over, outcomes))

    def _completed(self, done: Sequence[Step], others: Sequence[Step]) -> list[Step]:
        """Give what is back its owners and its status."""
        restored = {each.object.key for each in (*done, *others) if _is_back(each)}
        extra = [
            replace(step, fix=Fix.routine(operation)).marked("planned", "")
            for step in filter(_is_back, done)
            for operation in self._what_creation_lacks(step, restored)
        ]
        outcomes = grouped(self._runner.apply(self.snapshot.discovery, extra), lambda s: s.finding)

        def completed(step: Step) -> Step:
            for each in outcomes.get(step.finding, ()):
                if each.status != "applied" and not _was_done(each):
                    reason = f"it is not restored whole, so run `undo` again: {each.reason}"
                    return step.marked("failed", reason)
                if each.status == "applied":
                    step = step.marked("applied", "")
            return step

        return list(map(completed, done))

    def _lacks_something(self, step: Step, restored: set[Key]) -> bool:
        """As after an `undo` that failed halfway."""
        lacking = self._what_creation_lacks(step, restored) if _backup_in(step) else ()
        return not all(self._runner.is_in_effect(self.snapshot.discovery, e) for e in lacking)

    def _what_creation_lacks(self, step: Step, restored: set[Key]) -> Iterator[Operation]:
        backup = _backup_in(step) or {}
        target = replace(step.object, uid=None)
        references = backup["metadata"].get("ownerReferences") or ()
        if owners := [each for r in references if (each := self._owner(r, target, restored))]:
            yield Reattach(target, tuple(owners))
        resource = self.snapshot.discovery.of(target)
        if resource and resource.custom and backup.get("status"):  # no controller may be left
            yield RestoreStatus(target, backup["status"])

    def _owner(self, reference: Json, dependent: ObjectRef, restored: set[Key]) -> Json | None:
        """The reference as it must be now. None if the owner is not there to stay."""
        group = split_api_version(reference["apiVersion"])[0]
        resource = self.snapshot.discovery.of_kind(group, reference["kind"])
        if resource is None or (resource.namespaced and not dependent.namespace):
            return None
        home = dependent.namespace if resource.namespaced else None
        ref = ObjectRef(group, resource.kind, home, reference["name"])
        try:
            meta = (self._runner.read(self.snapshot.discovery, ref) or {}).get("metadata")
        except ApiError:
            return None
        is_it = meta and (meta["uid"] == reference["uid"] or ref.key in restored)
        if not (meta and is_it) or meta.get("deletionTimestamp"):
            return None
        return reference | {"uid": meta["uid"]}


def _backup_in(step: Step) -> Json | None:
    """Of a step that creates an object again."""
    operation = step.fix.operation
    return operation.backup if isinstance(operation, Recreate) else None


def _was_done(step: Step) -> bool:
    return step.obstacle == "done-already"


def _is_back(step: Step) -> bool:
    return bool(_backup_in(step)) and (step.status == "applied" or _was_done(step))


def _phase(step: Step) -> int:
    if step.fix.operation and step.fix.operation.goes_last:
        return _LAST
    if not _backup_in(step):
        return _CHANGES
    return _CONTAINERS if step.object.is_crd or step.object.is_namespace else _OBJECTS


def _provided_by(step: Step) -> Iterator[object]:
    if backup := _backup_in(step):
        yield step.object.key
        if step.object.is_crd:
            yield backup["spec"]["group"], backup["spec"]["names"]["kind"]


def _needed_by(step: Step) -> Iterator[object]:
    ref = step.object
    yield from (ref.key[:2], ("", "Namespace", None, ref.namespace))
    if _phase(step) == _CHANGES:
        yield ref.key


def _at_any_uid(step: Step) -> Step:
    """For an object that this `undo` has created again."""
    if not (operation := step.fix.operation):
        return step
    anew = replace(operation, target=replace(operation.target, uid=None))
    return replace(step, fix=replace(step.fix, operation=anew))


def _not_passed_over(step: Step) -> Step:
    """An object that cannot be created is missing, and that is a failure."""
    reasons = {
        "not-served": "its type is no longer served; install its CRD, then run `undo` again",
        "being-deleted": "it is still being deleted; run `undo` again once it has gone",
    }
    if _backup_in(step) and step.obstacle in reasons:
        return step.marked("failed", reasons[step.obstacle])
    return step
