"""Which tool manages an object, by the marks that it bears, and so may put it back."""

from collections.abc import Iterator
from datetime import timedelta

from kdoctor.facts.installations.field_managers import GITOPS
from kdoctor.facts.installations.helm import releases as helm
from kdoctor.facts.installations.helm.applying import HELM, UNKNOWN
from kdoctor.facts.installations.installation import Installation
from kdoctor.facts.installations.interface import ManagingTool
from kdoctor.facts.installations.tools import PARENTS
from kdoctor.model.grouping import grouped
from kdoctor.model.refs import ObjectRef, Resource
from kdoctor.model.shapes import Entry, Metadata
from kdoctor.model.snapshot import Snapshot, derived

_LONGEST_RESTORE = timedelta(days=1)  # its label stays for good


def managing_tools(meta: Metadata, resource: Resource | None = None) -> Iterator[ManagingTool]:
    """All that its marks name, the one in charge first. Its type shows up more copied marks."""
    yield from filter(None, (kind.named_by(meta, resource) for kind in PARENTS))
    for writer in meta.managed_fields:
        if writer.manager in GITOPS:
            yield ManagingTool("gitops", GITOPS[writer.manager])
    if operator := meta.labels.get("olm.owner"):
        yield ManagingTool("olm", "the OLM operator", name=operator)
    if "addonmanager.kubernetes.io/mode" in meta.labels:
        yield ManagingTool("addon", "the cluster's add-on manager")
    if release := meta.annotations.get(helm.RELEASE_NAME):
        yield helm_release(meta.annotations.get(helm.RELEASE_NAMESPACE), release)


def helm_release(namespace: str | None, name: str) -> ManagingTool:
    return ManagingTool("helm", "the Helm release", namespace, name)


def owner_of(entry: Entry) -> ManagingTool | None:
    """The installation that has it. A parent that runs Helm is found through its release."""
    for each in managing_tools(entry.metadata, entry.resource):
        is_a_parent = each.parent and not (each.parent.runs_helm() or each.is_copied)
        if is_a_parent or each.role == "helm":
            return each
    return None


def by_its_marks(snapshot: Snapshot, owner: ManagingTool) -> Installation:
    """For one that cannot be read, as when its tool works from another cluster."""
    parent = owner.parent
    group, kind = (parent.group(), parent.kind) if parent else helm.RELEASE_KIND
    usual = parent.usual if parent else HELM
    return Installation(
        ref=ObjectRef(group, kind, owner.namespace, owner.name),
        title=str(owner),
        noun="installation",
        members=frozenset(each.ref.key for each in _by_owner(snapshot).get(owner, ())),
        # Where only the parent could say whether it prunes, nothing is assumed of it.
        applier=usual if usual.prunes else UNKNOWN,
    )


@derived
def _by_owner(snapshot: Snapshot) -> dict[ManagingTool | None, list[Entry]]:
    """Controllers copy marks to what they create."""
    return grouped((e for e in snapshot.entries if not e.metadata.owner_references), owner_of)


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
    if restore and snapshot.age_of(meta) < _LONGEST_RESTORE:
        return f"The Velero restore {restore}"
    if not (tool := next((each for each in managing_tools(meta) if each.role == "gitops"), None)):
        return None
    if tool.is_copied:
        return f"A controller that copied the mark of {tool}"
    return _as_subject(tool)


def _as_subject(tool: ManagingTool) -> str:
    return str(tool)[0].upper() + str(tool)[1:]
