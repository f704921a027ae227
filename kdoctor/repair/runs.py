"""Runs on disk: a header, a journal, and a backup of each object before it was changed."""

import os
import re
import secrets
from collections.abc import Sequence
from datetime import datetime, timezone
from itertools import count
from pathlib import Path
from typing import Any, cast, get_args

import msgspec
import platformdirs

from kdoctor.files.durable import append_durably, sync_folder, write_durably
from kdoctor.model.errors import KdoctorError
from kdoctor.model.operations import Json, Operation
from kdoctor.model.plan import Status, Step
from kdoctor.model.refs import ObjectRef
from kdoctor.operations import AnyOperation

FORMAT_VERSION = 2
JOURNAL = "journal.jsonl"


def is_same_cluster(then: tuple[str, str | None], now: tuple[str, str | None]) -> bool:
    """Each is an address and a uid. The address decides only where a uid is not known."""
    return then[1] == now[1] if then[1] and now[1] else then[0] == now[0]


class Header(msgspec.Struct, frozen=True, rename="camel"):
    format_version: int
    command: str
    started: datetime
    context: str
    server: str
    cluster_uid: str | None  # of kube-system: an address may come to mean another cluster

    def is_for(self, server: str, cluster_uid: str | None) -> bool:
        return is_same_cluster((self.server, self.cluster_uid), (server, cluster_uid))


class Dependent(msgspec.Struct, frozen=True):
    """An object that goes with a step's own."""

    backup: str
    object: ObjectRef
    follows: bool = False  # it went with another object, whose deletion the step let finish


class Intent(msgspec.Struct, frozen=True, tag="intent", omit_defaults=True):
    """Journalled, with its backup on disk, before the write is sent."""

    backup: str
    object: ObjectRef
    summary: str
    reversible: bool  # whether `undo` restores its object
    operation: Json
    dependents: tuple[Dependent, ...] = ()

    @classmethod
    def of(cls, backup: str, step: Step, dependents: tuple[Dependent, ...] = ()) -> "Intent":
        operation = msgspec.to_builtins(step.fix.operation)
        operation.pop("backup", None)  # of an object that `undo` creates, which may be a Secret
        # A plugin's subclass is undone as the operation that it extends.
        known = (
            each for each in type(step.fix.operation).__mro__ if each in get_args(AnyOperation)
        )
        operation |= next(({"type": cast(Any, each).__struct_config__.tag} for each in known), {})
        reversible = step.fix.reversible or step.fix.undoable_in_part
        return cls(backup, step.object, step.fix.summary, reversible, operation, dependents)

    def known_operation(self) -> Operation | None:
        """None for one that a later release defined."""
        try:
            return cast(Operation, msgspec.convert(self.operation, AnyOperation))
        except msgspec.ValidationError:
            return None


def _from_format_1(record: Json) -> Json:
    """Format 1 named an action in place of the operation."""
    name = record.get("name")
    operations = {
        "remove-finalizer": {"finalizer": name, "section": record.get("section", "metadata")},
        "remove-webhook": {"webhook": name},
        "delete": {"type": "delete-object"},
        "other": {"type": "rewrite"} if record.get("reversible") else {},
    }
    action = str(record.get("action"))
    operation = {"type": action, "target": record.get("object"), **operations.get(action, {})}
    return record | {"operation": operation}


class Result(msgspec.Struct, frozen=True, tag="result"):
    """Missing if kdoctor was killed, or got no answer. The write may then have been made."""

    backup: str
    status: Status


def runs_folder() -> Path:
    state = os.environ.get("KDOCTOR_STATE_DIR") or platformdirs.user_state_dir("kdoctor")
    return Path(state).absolute() / "runs"


class Run:
    def __init__(self, folder: Path, header: Header) -> None:
        self.folder = folder
        self.header = header
        self.id = folder.name
        self.copies: list[ObjectRef] = []  # Secrets that hold its files too
        self._numbers = count(1)

    @classmethod
    def begin(cls, command: str, context: str, server: str, cluster_uid: str | None) -> "Run":
        """Raises OSError."""
        now = datetime.now(timezone.utc)
        folder = runs_folder() / f"{now:%Y%m%d-%H%M%S}-{secrets.token_hex(2)}"
        header = Header(FORMAT_VERSION, command, now, context, server, cluster_uid)
        folder.parent.mkdir(0o700, parents=True, exist_ok=True)
        folder.mkdir(0o700)
        write_durably(folder / JOURNAL, b"")
        write_durably(folder / "run.json", msgspec.json.encode(header) + b"\n")
        sync_folder(folder.parent)
        return cls(folder, header)

    @classmethod
    def load(cls, folder: Path) -> "Run":
        try:
            data = (folder / "run.json").read_bytes()
            version = msgspec.json.decode(data, type=Json).get("formatVersion")
            if version not in (1, FORMAT_VERSION):
                raise KdoctorError(
                    f"The run {folder} has format version {version}; upgrade kdoctor."
                )
            return cls(folder, msgspec.json.decode(data, type=Header))
        except (OSError, msgspec.DecodeError) as error:
            raise KdoctorError(f"The run {folder} is damaged: {error}.") from None

    def back_up(self, ref: ObjectRef, current: Json) -> str:
        """Returns the file's name, which is durable once it has been journalled. Thread safe."""
        words = re.sub(
            r"[^\w.-]", "_", f"{ref.kind}_{ref.namespace or ''}_{ref.name}", flags=re.ASCII
        )
        name = f"{next(self._numbers):05}_{words[:150].replace('__', '_')}.json"
        data = msgspec.json.format(msgspec.json.encode(current)) + b"\n"
        write_durably(self.folder / name, data, sync_name=False)
        return name

    def journal(self, records: Sequence[Intent | Result]) -> None:
        """Raises OSError."""
        sync_folder(self.folder)
        append_durably(self.folder / JOURNAL, msgspec.json.Encoder().encode_lines(records))

    def changes(self) -> list[Intent]:
        """The writes that were made, or may have been, in order."""
        try:
            # What follows the last line break was cut off by a crash, before anything was sent.
            lines = (self.folder / JOURNAL).read_bytes().rpartition(b"\n")[0]
            stored = msgspec.json.Decoder(Json).decode_lines(lines)
            if self.header.format_version == 1:
                stored = list(map(_from_format_1, stored))
            records = msgspec.convert(stored, list[Intent | Result])
        except (OSError, msgspec.DecodeError) as error:
            raise KdoctorError(
                f"The journal of the run {self.folder} is damaged: {error}."
            ) from None
        not_made = {r.backup for r in records if isinstance(r, Result) and r.status != "applied"}
        return [r for r in records if isinstance(r, Intent) and r.backup not in not_made]


def all_runs() -> tuple[list[Run], list[str]]:
    """Those that can be read, oldest first; and what is wrong with each of the others."""
    runs: list[Run] = []
    damaged = []
    for header in runs_folder().glob("*/run.json"):
        try:
            runs.append(Run.load(header.parent))
        except KdoctorError as error:
            damaged.append(str(error))
    return sorted(runs, key=lambda run: run.header.started), damaged
