"""Put back what a run removed, unless something newer has taken its place."""

import msgspec
from msgspec.structs import replace

from kdoctor.kube.client import Client
from kdoctor.kube.objects import cluster_uid
from kdoctor.model.errors import KdoctorError, did_you_mean
from kdoctor.model.findings import Fix
from kdoctor.model.operations import Json
from kdoctor.model.plan import Step
from kdoctor.model.refs import ObjectRef
from kdoctor.repair.runs import Intent, Run, all_runs, runs_folder


def choose_run(client: Client, name: str | None) -> Run:
    """The named run, or this cluster's last `fix` that changed anything."""
    server, uid = client.login.server, cluster_uid(client)
    runs = all_runs()
    readable = [run for run in runs if isinstance(run, Run)]
    if name is None:
        if damaged := [run for run in runs if isinstance(run, KdoctorError)]:
            raise KdoctorError(f"{damaged[0]} It may be the last one, so name the run to undo.")
        ours = (run for run in reversed(readable) if run.header.is_for(server, uid))
        run = next(
            (run for run in ours if run.header.command == "fix" and lasting_changes(run)), None
        )
        if run is None:
            raise KdoctorError(f"No run under {runs_folder()} has changed this cluster.")
        return run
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
    return run


def lasting_changes(run: Run) -> list[Intent]:
    """All but mere signals, which changed nothing that matters."""
    known = ((each, each.known_operation()) for each in run.changes())
    return [each for each, operation in known if operation is None or operation.leaves_a_trace]


def plan_undo(run: Run) -> list[Step]:
    """A step for every change, the last change first."""
    steps: list[Step] = []
    latest: dict[ObjectRef, int] = {}
    for step in (_step(run, intent) for intent in lasting_changes(run)):
        at = latest.get(step.object)
        earlier = None if at is None else steps[at].fix.operation
        both = earlier and step.fix.operation and earlier.joined(step.fix.operation)
        if both and at is not None:
            steps[at] = replace(steps[at], fix=Fix.routine(both))
        else:
            latest[step.object] = len(steps)
            steps.append(step)
    return steps[::-1]


def _step(run: Run, intent: Intent) -> Step:
    path, operation = run.folder / intent.backup, intent.known_operation()
    by_hand = Fix.manual(intent.summary)
    step = Step(finding=intent.backup, object=intent.object, fix=by_hand, backup=str(path))
    inverse = None
    if operation and intent.reversible:
        try:
            inverse = operation.inverse(msgspec.json.decode(path.read_bytes(), type=Json))
        except (OSError, ValueError, LookupError, msgspec.DecodeError) as error:
            return replace(step, status="failed", reason=f"its backup cannot be read: {error}")
    if inverse:
        return replace(step, fix=Fix.routine(inverse))
    reason = "the object was deleted or rewritten; the backup shows it as it was"
    return replace(step, status="irreversible", reason=reason)
