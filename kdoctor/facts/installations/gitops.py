"""Who may put an object back, or undo a change to it."""

from datetime import timedelta

from kdoctor.facts.installations.interface import ManagingTool
from kdoctor.facts.installations.owners import managing_tools
from kdoctor.model.shapes import Metadata
from kdoctor.model.snapshot import Snapshot

_LONGEST_RESTORE = timedelta(days=1)  # its label stays for good


def is_managed(meta: Metadata) -> bool:
    """By a tool whose absence here proves nothing, since it may work from another cluster.

    A copied mark counts: what it was copied from may still be deployed.
    """
    return any(each.role in ("gitops", "addon") for each in managing_tools(meta))


def recreators(meta: Metadata) -> tuple[str, ...]:
    """For a parent that is itself deployed from Git."""
    tools = [e for e in managing_tools(meta) if e.role == "gitops" and not e.is_copied]
    return tuple(f"{each} would create it again, so remove it from Git" for each in tools[:1])


def may_be_reverted_by(meta: Metadata, undo: str = "put it back") -> tuple[str, ...]:
    if not (tool := next((each for each in managing_tools(meta) if not each.is_copied), None)):
        return ()
    who = f"An upgrade of {tool}" if tool.role == "helm" else _as_subject(tool)
    return (f"{who} may {undo}; change it there too.",)


def tool_at_work(snapshot: Snapshot, meta: Metadata) -> str | None:
    """The GitOps tool or the restore behind an object. Either may work from another cluster."""
    restore = meta.labels.get("velero.io/restore-name")
    if restore and snapshot.age(meta.creation_timestamp or snapshot.now) < _LONGEST_RESTORE:
        return f"The Velero restore {restore}"
    if not (tool := next((each for each in managing_tools(meta) if each.role == "gitops"), None)):
        return None
    if tool.is_copied:
        return f"A controller that copied the mark of {tool}"
    return _as_subject(tool)


def _as_subject(tool: ManagingTool) -> str:
    return str(tool)[0].upper() + str(tool)[1:]
