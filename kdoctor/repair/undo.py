"""Put back what a run removed, unless something newer has taken its place."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from itertools import dropwhile

import msgspec
from msgspec.structs import replace

from kdoctor.kube.client import Client
from kdoctor.kube.objects import cluster_uid
from kdoctor.model.errors import KdoctorError, did_you_mean
from kdoctor.model.findings import Fix
from kdoctor.model.grouping import grouped
from kdoctor.model.operations import Json, Operation
from kdoctor.model.plan import Step
from kdoctor.model.refs import Key, ObjectRef
from kdoctor.operations.delete_object import Recreate
from kdoctor.repair.runs import Intent, Run, all_runs, runs_folder


def choose_runs(client: Client, name: str | None) -> list[Run]:
    """The named run; or each `fix` on this cluster, from the last one that changed anything."""
    server, uid = client.login.server, cluster_uid(client)
    readable, damaged = all_runs()
    if name is None:
        if damaged:
            raise KdoctorError(f"{damaged[0]} It may be the last one, so name the run to undo.")
        ours = (run for run in reversed(readable) if run.header.is_for(server, uid))
        fixes = (run for run in ours if run.header.command == "fix")
        if not (chosen := list(dropwhile(lambda run: not lasting_changes(run), fixes))):
            raise KdoctorError(f"No run under {runs_folder()} has changed this cluster.")
        return chosen
    if not (runs_folder() / name / "run.json").exists():
        hint = did_you_mean(name, (run.id for run in readable))
        raise KdoctorError(f"There is no run {name!r}{hint}; `kdoctor undo --list` shows them.")
    run = Run.load(runs_folder() / name)
    if not run.header.is_for(server, uid):
        raise KdoctorError(
            f"The run {name} was made on another cluster, in the context {run.header.context}."
        )
    if run.header.command != "fix":
        raise KdoctorError(f"The run {name} is itself an undo; run `kdoctor fix` again instead.")
    return [run]


def lasting_changes(run: Run) -> list[Intent]:
    """All but mere signals, which changed nothing that matters."""
    known = ((each, each.known_operation()) for each in run.changes())
    return [each for each, operation in known if operation is None or operation.leaves_a_trace]


def plan_undo(run: Run) -> list[Step]:
    """A step for every change and for what went with it, the last change first."""
    steps: list[Step] = []
    latest: dict[ObjectRef, int] = {}
    for step in (_reversal(run, intent) for intent in lasting_changes(run)):
        at = latest.get(step.object)
        earlier = None if at is None else steps[at].fix.operation
        both = earlier and step.fix.operation and earlier.joined(step.fix.operation)
        if both and at is not None:
            steps[at] = replace(steps[at], fix=Fix.routine(both))
        else:
            latest[step.object] = len(steps)
            steps.append(step)
    recreated = {e.object.key: e.finding for e in steps if isinstance(e.fix.operation, Recreate)}
    return steps[::-1] + [e for e in _dependents(run, recreated) if e.object.key not in recreated]


def plan_endings(run: Run) -> list[Step]:
    """A step for each stopgap. An old run whose journal is damaged does not stop the others."""
    with suppress(KdoctorError):
        known = ((each, each.known_operation()) for each in lasting_changes(run))
        steps = (
            _reversal(run, each) for each, operation in known if operation and operation.ending
        )
        return [replace(each, finding=f"{run.id}/{each.finding}") for each in steps]
    return []


def _reversal(run: Run, intent: Intent) -> Step:
    operation = intent.known_operation()
    inverse = operation.inverse if operation and intent.reversible else None
    return _step(run, intent.backup, intent.object, intent.summary, inverse)


def _dependents(run: Run, recreated: Mapping[Key, str]) -> Iterator[Step]:
    """Each once, after the steps that restore the objects that it went with."""
    went = ((each, intent) for intent in lasting_changes(run) for each in intent.dependents)
    steps = []
    for pairs in grouped(went, lambda pair: pair[0].object.key).values():
        owners = (i.object.key for each, i in pairs if i.reversible and not each.follows)
        after = tuple(recreated[key] for key in owners if key in recreated)
        last = pairs[-1][0]
        recreate = partial(Recreate, last.object) if after else None
        step = _step(run, last.backup, last.object, "Let Kubernetes delete the dependent", recreate)
        steps.append(replace(step, after=after))
    return (
        step
        for step in steps
        if not (isinstance(made := step.fix.operation, Recreate) and made.returns_by_itself)
    )


def _step(
    run: Run,
    backup: str,
    ref: ObjectRef,
    summary: str,
    inverse: Callable[[Json], Operation | None] | None,
) -> Step:
    path = run.folder / backup
    step = Step(finding=backup, object=ref, fix=Fix.manual(summary), backup=str(path))
    try:
        operation = inverse and inverse(msgspec.json.decode(path.read_bytes(), type=Json))
    except (OSError, ValueError, LookupError, msgspec.DecodeError) as error:
        return step.marked("failed", f"its backup cannot be read: {error}")
    if operation:
        return replace(step, fix=Fix.routine(operation))
    reason = "the object was deleted or rewritten; the backup shows it as it was"
    return step.marked("irreversible", reason)
