"""Copies of a run's files in Secrets, for a pod whose disk goes when it does."""

import base64
import errno
import io
import os
import tarfile

from kdoctor.kube.client import Client
from kdoctor.kube.errors import ApiError
from kdoctor.kube.objects import send_write
from kdoctor.model.operations import Write
from kdoctor.model.plan import RUN_LABEL, Step
from kdoctor.model.refs import ObjectRef, Resource
from kdoctor.model.words import some
from kdoctor.repair.runs import JOURNAL, Run

_SECRETS = Resource("", "secrets", "Secret", True, ("v1",), ("create", "list"))
_MOST_BYTES = 2**20  # that the server allows in one Secret


class BackupSecrets:
    """Joined in the order of their names, the Secrets of a run unpack to its folder."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._namespace = os.environ.get("KDOCTOR_BACKUP_NAMESPACE")
        self._copied: set[str] = set()

    def vetted(self, step: Step) -> Step:
        """Withheld if its backup would show a Secret to the readers of another namespace."""
        secrets = (e for e in (step.object, *step.fix.reach.objects) if e.key[:2] == ("", "Secret"))
        foreign = [each for each in secrets if each.namespace != self._namespace]
        if not (self._namespace and foreign):
            return step
        reason = (
            f"its backup would copy {some(foreign)} into the namespace {self._namespace}; "
            "run `kdoctor fix` where backups stay on a disk"
        )
        return step.marked("withheld", reason)

    def copy(self, run: Run) -> None:
        """The journal, and the files that are new. Raises OSError, as a full disk would."""
        if not self._namespace:
            return
        if new := sorted({each.name for each in run.folder.iterdir()} - self._copied - {JOURNAL}):
            archive = _packed(run, [*new, JOURNAL])
            for start in range(0, len(archive), _MOST_BYTES):
                self._store(run, archive[start : start + _MOST_BYTES])
            self._copied.update(new)

    def _store(self, run: Run, piece: bytes) -> None:
        name = f"kdoctor-run-{run.id}-{len(run.copies) + 1:04}"
        ref = ObjectRef("", "Secret", self._namespace, name)
        secret = {
            "apiVersion": "v1",
            "kind": "Secret",
            "metadata": {"name": name, "labels": {RUN_LABEL: run.id}},
            "immutable": True,
            "data": {"run.tgz": base64.b64encode(piece).decode()},
        }
        try:
            send_write(self._client, _SECRETS, Write("create", ref, secret), dry_run=False)
        except ApiError as error:
            reason = f"its copy, {ref}, cannot be created: {error.message}"
            raise OSError(errno.EIO, reason) from None
        run.copies.append(ref)


def _packed(run: Run, names: list[str]) -> bytes:
    def private(entry: tarfile.TarInfo) -> tarfile.TarInfo:
        entry.mode = 0o600
        return entry

    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w:gz") as archive:
        for name in names:
            archive.add(run.folder / name, f"runs/{run.id}/{name}", filter=private)
    return packed.getvalue()
