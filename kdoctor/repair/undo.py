"""Put back what a run removed, unless something newer has taken its place."""

from typing import Literal

import msgspec
from msgspec.structs import replace

from kdoctor.kube.client import Client
from kdoctor.kube.objects import cluster_uid
from kdoctor.model.errors import KdoctorError, did_you_mean
from kdoctor.model.findings import Fix
from kdoctor.model.grouping import grouped
from kdoctor.model.operations import Json, Operation, Write
from kdoctor.model.plan import Step
from kdoctor.model.words import some
from kdoctor.repair.runs import Intent, Run, all_runs, runs_folder

_KEPT_METADATA = ("name", "namespace", "labels", "annotations", "finalizers")


def _versioned_patch(operation: Operation, current: Json, change: Json) -> Write:
    metadata = change.get("metadata", {}) | {
        "resourceVersion": current["metadata"]["resourceVersion"]
    }
    return Write("merge-patch", operation.target, change | {"metadata": metadata})


class _Recreate(Operation, frozen=True):
    backup: Json

    def write(self, current: Json) -> Write | None:
        return None

    def write_if_absent(self) -> Write:
        """Without its owners: were they gone, the garbage collector would take it at once."""
        metadata = {k: v for k, v in self.backup["metadata"].items() if k in _KEPT_METADATA}
        body = {key: value for key, value in self.backup.items() if key != "status"}
        return Write("create", self.target, body | {"metadata": metadata})


class _RestoreWebhooks(_Recreate, frozen=True):
    """`backup` is the configuration with just the webhooks that were removed."""

    order: tuple[str, ...]

    def write(self, current: Json) -> Write | None:
        webhooks = list(current.get("webhooks") or [])
        present = {webhook["name"] for webhook in webhooks}
        missing = [webhook for webhook in self.backup["webhooks"] if webhook["name"] not in present]
        for webhook in missing:
            webhooks.insert(self.order.index(webhook["name"]), webhook)
        return _versioned_patch(self, current, {"webhooks": webhooks}) if missing else None


class _RestoreFinalizer(Operation, frozen=True):
    finalizer: str
    section: Literal["metadata", "spec"]
    position: int

    def holds(self, current: Json | None) -> bool:
        return self.finalizer in ((current or {}).get(self.section, {}).get("finalizers") or [])

    def write(self, current: Json) -> Write | None:
        entries = list(current.get(self.section, {}).get("finalizers") or [])
        if self.holds(current) or current["metadata"].get("deletionTimestamp"):
            return None
        entries.insert(self.position, self.finalizer)
        if self.section == "spec":
            return Write(
                "update", self.target, current | {"spec": {"finalizers": entries}}, "finalize"
            )
        return _versioned_patch(self, current, {"metadata": {"finalizers": entries}})


def choose_run(client: Client, name: str | None) -> Run:
    """The named run, or this cluster's last `fix` that changed anything."""
    server, uid = client.login.server, cluster_uid(client)
    runs = all_runs()
    readable = [run for run in runs if isinstance(run, Run)]
    if name is None:
        if damaged := [run for run in runs if isinstance(run, KdoctorError)]:
            raise KdoctorError(f"{damaged[0]} It may be the last one, so name the run to undo.")
        ours = (run for run in reversed(readable) if run.header.is_for(server, uid))
        run = next((run for run in ours if run.header.command == "fix" and _undoable(run)), None)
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


def _undoable(run: Run) -> list[Intent]:
    """All but mere signals and rewrites, which changed nothing that matters."""
    return [each for each in run.changes() if each.action != "other" or not each.reversible]


def plan_undo(run: Run) -> list[Step]:
    """In reverse, so that a dead webhook comes back only after what it would block."""
    changes = _undoable(run)
    webhooks = grouped(
        (each for each in changes if each.action == "remove-webhook"), lambda each: each.object
    )
    rest = [each for each in reversed(changes) if each.action != "remove-webhook"]
    return [
        *(_step(run, [each]) for each in rest),
        *(_step(run, group) for group in webhooks.values()),
    ]


def _step(run: Run, intents: list[Intent]) -> Step:
    first = intents[0]
    path = run.folder / first.backup
    step = Step(
        finding=first.backup,
        object=first.object,
        fix=Fix(safety="manual", summary=first.summary),
        backup=str(path),
    )
    if not first.reversible:
        return replace(
            step,
            status="irreversible",
            reason="the object was deleted or rewritten; the backup shows it as it was",
        )
    try:
        summary, operation = _reversal(intents, msgspec.json.decode(path.read_bytes(), type=Json))
    except (OSError, ValueError, LookupError, msgspec.DecodeError) as error:
        return replace(step, status="failed", reason=f"its backup cannot be read: {error}")
    return replace(
        step, fix=Fix(safety="routine", summary=summary, operation=operation, reversible=True)
    )


def _reversal(intents: list[Intent], backup: Json) -> tuple[str, Operation]:
    first = intents[0]
    if first.action == "remove-finalizer":
        position = backup[first.section]["finalizers"].index(first.name)
        restore = _RestoreFinalizer(first.object, first.name, first.section, position)
        return f"Restore the finalizer {first.name}", restore
    if first.action == "remove-webhook":
        names = [intent.name for intent in intents]
        removed = [webhook for webhook in backup["webhooks"] if webhook["name"] in names]
        order = tuple(webhook["name"] for webhook in backup["webhooks"])
        return f"Restore the webhook {some(names)}", _RestoreWebhooks(
            first.object, backup | {"webhooks": removed}, order
        )
    return f"Create the {first.object.kind} again", _Recreate(first.object, backup)
