"""What GitOps tools have in common: parents, and marks that say who may put an object back."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta

from kdoctor.facts.installations.field_managers import GITOPS
from kdoctor.facts.installations.lookup import Wanted, the_one
from kdoctor.model.errors import KdoctorError
from kdoctor.model.shapes import Entry, Metadata
from kdoctor.model.snapshot import Snapshot
from kdoctor.resources.gitops import GitOpsParent, parents

_GITOPS_LABELS = {
    "kustomize.toolkit.fluxcd.io/name": "The Flux Kustomization",
    "helm.toolkit.fluxcd.io/name": "The Flux HelmRelease",
    "argocd.argoproj.io/instance": "The Argo CD Application",
}
_LONGEST_RESTORE = timedelta(days=1)  # its label stays for good


def find_parent(snapshot: Snapshot, resource: str, wanted: Wanted) -> GitOpsParent | None:
    kind, name = wanted.kind, wanted.name
    query = replace(parents(resource, None), optional="")
    if snapshot.answer(query).reason == "excluded":
        raise KdoctorError(f"The {kind} {name} cannot be read, since its type is excluded.")
    if not snapshot.has(query):
        return None
    found = snapshot.objects(query)
    places = [(p.ref("", kind), {p.metadata.namespace, p.spec.target_namespace}) for p in found]
    return found[the_one(kind, wanted, places)]


def parent_of(snapshot: Snapshot, entry: Entry) -> GitOpsParent | None:
    siblings = snapshot.objects(replace(parents(entry.resource.name, None), optional=""))
    return next((each for each in siblings if each.metadata.uid == entry.metadata.uid), None)


def is_managed(meta: Metadata) -> bool:
    """By a tool whose absence here proves nothing, since it may work from another cluster."""
    return any(_gitops_owners(meta)) or "addonmanager.kubernetes.io/mode" in meta.labels


def recreators(meta: Metadata) -> tuple[str, ...]:
    """For a parent that is itself deployed from Git."""
    owners = [each.replace("The ", "the ", 1) for each in _gitops_owners(meta)]
    return tuple(f"{each} would create it again, so remove it from Git" for each in owners[:1])


def may_be_reverted_by(meta: Metadata, undo: str = "put it back") -> tuple[str, ...]:
    owners = list(_gitops_owners(meta))
    if operator := meta.labels.get("olm.owner"):
        owners.append(f"The OLM operator {operator}")
    if "addonmanager.kubernetes.io/mode" in meta.labels:
        owners.append("The cluster's add-on manager")
    if release := meta.annotations.get("meta.helm.sh/release-name"):
        owners.append(f"An upgrade of the Helm release {release}")
    return tuple(f"{owner} may {undo}; change it there too." for owner in owners[:1])


def tool_at_work(snapshot: Snapshot, meta: Metadata) -> str | None:
    """The GitOps tool or the restore behind an object. Either may work from another cluster."""
    restore = meta.labels.get("velero.io/restore-name")
    if restore and snapshot.age(meta.creation_timestamp or snapshot.now) < _LONGEST_RESTORE:
        return f"The Velero restore {restore}"
    return next(_gitops_owners(meta), None)


def _gitops_owners(meta: Metadata) -> Iterator[str]:
    for key, owner in _GITOPS_LABELS.items():
        if key in meta.labels:
            yield f"{owner} {meta.labels[key]}"
    if tracking := meta.annotations.get("argocd.argoproj.io/tracking-id"):
        yield f"The Argo CD Application {tracking.partition(':')[0]}"
    for writer in meta.managed_fields:
        if writer.manager in GITOPS:
            yield GITOPS[writer.manager]
