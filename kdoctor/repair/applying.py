"""Carry out steps: read afresh, dry run, survey, back up, and write with preconditions."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import count

from msgspec import Struct
from msgspec.structs import replace

from kdoctor.kube.client import Client
from kdoctor.kube.concurrency import side_by_side
from kdoctor.kube.dry_runs import changed_meanwhile, judge
from kdoctor.kube.errors import ApiError
from kdoctor.kube.objects import cluster_uid, read_object, send_write
from kdoctor.model.discovery import Discovery
from kdoctor.model.operations import Json, Operation, Write
from kdoctor.model.plan import Step
from kdoctor.model.reach import Reach
from kdoctor.model.refs import ObjectRef, Resource
from kdoctor.model.source import Progress
from kdoctor.repair.backup_secrets import BackupSecrets
from kdoctor.repair.bulk import back_up_reach, read_many
from kdoctor.repair.protection import protected_finalizer_removed
from kdoctor.repair.runs import Dependent, Intent, Result, Run, runs_folder
from kdoctor.repair.survey import Survey

# Steps are journalled in batches, so that one flush to disk serves many.
_BATCH = 500
_WRITERS = 32  # enough for etcd to commit many writes at once
# Thousands of steps must not each wait out a server that has stopped answering.
_MOST_TIMEOUTS_IN_A_ROW = 2 * _WRITERS
REPLACED = "a newer object has its name, and is left alone"


class _Ready(Struct, frozen=True):
    step: Step
    operation: Operation
    resource: Resource
    write: Write
    current: Json | None
    backup: str = ""
    dependents: tuple[Dependent, ...] = ()


class StepRunner:
    """Applies steps within one run, which is begun on disk with the first backup."""

    def __init__(
        self, client: Client, command: str, progress: Progress, survey: Survey | None = None
    ) -> None:
        self.client = client
        self.run: Run | None = None
        self.halted: str | None = None  # why nothing more will be written
        self._command = command
        self._progress = progress
        self._survey = survey
        self._secrets = BackupSecrets(client)
        self._timeouts = count(1)

    def apply(self, discovery: Discovery, steps: Sequence[Step]) -> list[Step]:
        """Each step with its outcome."""
        outcomes: list[Step] = []
        if self._survey:
            self._survey.expire()
        for batch in _batches(steps):
            self._progress("Repairing", len(outcomes), len(steps))
            try:
                if self.halted:
                    outcomes += map(self._give_up, batch)
                else:
                    outcomes += self._apply_batch(discovery, batch)
            except OSError as error:
                self.halted = f"no backup can be written under {runs_folder()}: {error.strerror}"
                outcomes += map(self._give_up, batch)
        self._progress("Repairing", len(steps), len(steps))
        return outcomes

    def dry_run(self, discovery: Discovery, steps: Sequence[Step]) -> list[Step]:
        """The steps, with those that are unneeded or would be refused marked so. Writes nothing."""
        tried = side_by_side(lambda step: self._try(discovery, step), steps, concurrency=_WRITERS)
        return [each.step if isinstance(each, _Ready) else each for each in tried]

    def read(self, discovery: Discovery, ref: ObjectRef) -> Json | None:
        """The object as it is now; None if it or its type has gone. Raises ApiError."""
        resource = _resource_of(discovery, ref)
        return read_object(self.client, resource, ref) if resource else None

    def is_in_effect(self, discovery: Discovery, operation: Operation) -> bool | None:
        """None if the object cannot be read."""
        try:
            return operation.holds(self.read(discovery, operation.target))
        except ApiError:
            return None

    def confirm(self, discovery: Discovery, steps: Sequence[Step]) -> list[Step]:
        """The steps, with those marked that were applied, yet do not show in their objects."""

        def confirmed(step: Step) -> Step:
            if step.status != "applied" or step.fix.operation is None:
                return step
            holds = self.is_in_effect(discovery, step.fix.operation)
            if holds is None:
                return step.marked(
                    "failed", "it was written, but cannot be read back", "unconfirmed"
                )
            reason = "the change was made, but something reverted it or still blocks the deletion"
            return step if holds else step.marked("reverted", reason)

        return side_by_side(confirmed, steps, concurrency=_WRITERS)

    def _give_up(self, step: Step) -> Step:
        return step.marked("failed", f"not tried, as {self.halted}")

    def _apply_batch(self, discovery: Discovery, batch: list[Step]) -> list[Step]:
        login = self.client.login
        run = self.run = self.run or Run.begin(
            self._command, login.context, login.server, cluster_uid(self.client)
        )
        listed = read_many(self.client, discovery, [step.object for step in batch])

        prepared = side_by_side(
            lambda step: self._try(discovery, step, listed.get(step.object.key)),
            batch,
            concurrency=_WRITERS,
        )
        prepared = self._backed_up(run, discovery, self._surveyed(prepared))
        ready = [each for each in prepared if isinstance(each, _Ready)]
        run.journal([Intent.of(each.backup, each.step, each.dependents) for each in ready])
        if ready:
            self._secrets.copy(run)
        written = side_by_side(
            lambda each: self._write(run, discovery, each), ready, concurrency=_WRITERS
        )
        known = [
            Result(each.backup, step.status)
            for each, step in zip(ready, written, strict=True)
            if step.obstacle != "unconfirmed"
        ]
        with suppress(OSError):  # `undo` copes without results
            run.journal(known)
        return [each for each in prepared if isinstance(each, Step)] + written

    def _surveyed(self, tried: list[_Ready | Step]) -> list[_Ready | Step]:
        """The dry runs can take long, so what goes with each object is read after them."""
        ready = [each for each in tried if isinstance(each, _Ready)]
        steps = [each.step for each in ready]
        vetted = map(self._secrets.vetted, self._survey.vetted(steps) if self._survey else steps)
        return [each for each in tried if isinstance(each, Step)] + [
            replace(each, step=step) if step.status == "planned" else step
            for each, step in zip(ready, vetted, strict=True)
        ]

    def _backed_up(
        self, run: Run, discovery: Discovery, tried: list[_Ready | Step]
    ) -> list[_Ready | Step]:
        whole = Reach.of_all([each.step.fix.reach for each in tried if isinstance(each, _Ready)])
        saved, failed = back_up_reach(self.client, discovery, run, whole)

        def back_up(ready: _Ready | Step) -> _Ready | Step:
            if isinstance(ready, Step):
                return ready
            step, reach = ready.step, ready.step.fix.reach
            for ref in (*reach.objects, *reach.older) if failed else ():
                if error := failed.get(ref.key):
                    reason = f"{ref} is within its reach, and cannot be backed up: {error.message}"
                    return step.marked("failed", reason)
            dependents = tuple(
                Dependent(saved[ref.key], ref, follows)
                for refs, follows in ((reach.taken, False), (reach.following, True))
                for ref in refs
                if ref.key in saved
            )
            backup = run.back_up(step.object, ready.current or ready.write.body)
            return replace(ready, backup=backup, dependents=dependents)

        return side_by_side(back_up, tried, concurrency=_WRITERS)

    def _try(self, discovery: Discovery, step: Step, listed: Json | None = None) -> _Ready | Step:
        operation, target = step.fix.operation, step.object
        if operation is None or step.status != "planned" or step.waits:
            return step
        if self.halted:
            return self._give_up(step)
        try:
            resource = _resource_of(discovery, target)
            if resource is None:
                return step.marked("unneeded", "its type is no longer served", "not-served")
            current = listed or read_object(self.client, resource, target)
            if current and _is_a_replacement(operation, current):
                return step.marked("unneeded", REPLACED)
            write = operation.write(current) if current else operation.write_if_absent()
            if write is None:
                return _unneeded(step, current)
            if protected := protected_finalizer_removed(write, current):
                reason = f"Kubernetes owns the finalizer {protected}, and kdoctor never removes it"
                by_hand = replace(step.fix, safety="manual", operation=None, command=None)
                return replace(step, fix=by_hand).marked("manual", reason)
            if resource.honours_dry_run:
                send_write(self.client, resource, write, dry_run=True, current=current)
        except ApiError as error:
            self._note(error)
            return _failure(step, error)
        self._note(None)
        return _Ready(step, operation, resource, write, current)

    def _write(self, run: Run, discovery: Discovery, ready: _Ready) -> Step:
        if self.halted:
            return self._give_up(ready.step)
        step = replace(ready.step, backup=str(run.folder / ready.backup))
        try:
            send_write(
                self.client, ready.resource, ready.write, dry_run=False, current=ready.current
            )
        except ApiError as error:
            self._note(error)
            answer_lost = error.status == 0 or error.status >= 500
            can_tell = answer_lost and ready.operation.leaves_a_trace
            if not (can_tell and self.is_in_effect(discovery, ready.operation)):
                step = _failure(step, error)
                may_yet_be_made = answer_lost and step.status != "refused"
                return replace(step, obstacle="unconfirmed") if may_yet_be_made else step
        self._note(None)
        return replace(step, status="applied")

    def _note(self, error: ApiError | None) -> None:
        if error is None:
            self._timeouts = count(1)
        elif error.reason == "timeout" and next(self._timeouts) >= _MOST_TIMEOUTS_IN_A_ROW:
            self.halted = "the server has stopped answering"


def _is_a_replacement(operation: Operation, current: Json) -> bool:
    """What the undo of a later run has created again is none, though its uid is new."""
    writers = [each.get("manager") for each in current["metadata"].get("managedFields") or ()]
    is_ours = "kdoctor" in writers and operation.write_if_absent() is not None
    return not is_ours and operation.target.uid not in (None, current["metadata"].get("uid"))


def _resource_of(discovery: Discovery, target: ObjectRef) -> Resource | None:
    """None if the type is not served. Raises ApiError if failed discovery may be hiding it."""
    resource = discovery.of(target)
    if resource is None and (failure := discovery.group_failure(target.group)):
        raise ApiError("discovery", failure)
    return resource


def _batches(steps: Sequence[Step]) -> Iterator[list[Step]]:
    """No batch changes an object twice, since each change is worked out from a fresh read."""
    while steps:
        first = {step.object.key: step for step in reversed(steps)}
        now = [step for step in steps if first[step.object.key] is step]
        steps = [step for step in steps if first[step.object.key] is not step]
        yield from (now[start : start + _BATCH] for start in range(0, len(now), _BATCH))


def _unneeded(step: Step, current: Json | None) -> Step:
    if current is None:
        return step.marked("unneeded", "the object is gone")
    if current["metadata"].get("deletionTimestamp"):
        reason = "the object is being deleted, and stays as it is"
        return step.marked("unneeded", reason, "being-deleted")
    return step.marked("unneeded", "it is already done", "done-already")


def _failure(step: Step, error: ApiError) -> Step:
    if changed_meanwhile(error):
        return step.marked("failed", f"it changed meanwhile: {error.message}", "changed")
    outcome = judge(error).outcome
    if outcome == "forbidden":
        return step.marked("refused", error.message, "no-right")
    return step.marked("refused" if outcome == "refused" else "failed", error.message)
