"""An Application: which objects are its own, and what goes with it."""

import shlex
from collections.abc import Iterator
from dataclasses import replace

from msgspec.structs import force_setattr

from kdoctor.facts.installations.applier import Applier, is_kept_by_helm
from kdoctor.facts.installations.argocd.sync import APPLIER, DOMAIN, OPTIONS, with_options
from kdoctor.facts.installations.installation import Detach, Installation
from kdoctor.facts.installations.interface import ManagingTool, Parent
from kdoctor.model.grouping import grouped
from kdoctor.model.redaction import redact
from kdoctor.model.refs import Key, ObjectRef, Resource
from kdoctor.model.shapes import Entry, Metadata, Shape
from kdoctor.model.snapshot import Snapshot, derived
from kdoctor.resources.sweep import by_key

_TRACKING_ID = f"{DOMAIN}/tracking-id"
_OWN_LABEL, _COMMON_LABEL = f"{DOMAIN}/instance", "app.kubernetes.io/instance"
_BEAR_COPIED_LABELS = ("endpoints", "persistentvolumeclaims")  # of a Service, or of a StatefulSet
_APPROVAL = f"{DOMAIN}/deletion-approved"
_CASCADE = f"resources-finalizer.{DOMAIN}"
_THIS_CLUSTER = ("in-cluster", "https://kubernetes.default.svc")


class _Destination(Shape, frozen=True):
    server: str = ""
    name: str = ""

    def __post_init__(self) -> None:
        force_setattr(self, "server", redact(self.server))


class _Automated(Shape, frozen=True):
    prune: bool = False


class _SyncPolicy(Shape, frozen=True):
    automated: _Automated = _Automated()
    sync_options: tuple[str, ...] = ()


class _Spec(Shape, frozen=True):
    destination: _Destination = _Destination()
    sync_policy: _SyncPolicy = _SyncPolicy()


class _Member(Shape, frozen=True):
    group: str = ""
    version: str = ""
    kind: str = ""
    namespace: str = ""
    name: str = ""
    requires_deletion_confirmation: bool = False


class _Status(Shape, frozen=True):
    resources: tuple[_Member, ...] = ()
    controller_namespace: str = ""


class Application(Parent, frozen=True):
    stored_as = "GitOpsParent"
    resource = "applications.argoproj.io"
    kind = "Application"
    usual = APPLIER
    writers = (APPLIER.manager, "argocd-application-controller")
    detach = Detach("Remove its finalizers", '{"metadata":{"finalizers":null}}')

    spec: _Spec = _Spec()
    status: _Status = _Status()

    @classmethod
    def named_by(cls, meta: Metadata, resource: Resource | None) -> ManagingTool | None:
        # Helm's charts set the common label too.
        is_marked = _TRACKING_ID in meta.annotations or _OWN_LABEL in meta.labels
        if not (is_marked or any(e.manager.startswith("argocd") for e in meta.managed_fields)):
            return None
        tracked, is_copied = _tracking(meta, resource)
        home, _, name = tracked.rpartition("_")
        found = ManagingTool("gitops", cls.title(), home or None, name, cls, is_copied)
        return found if name else None

    def is_local(self, snapshot: Snapshot) -> bool:
        destination = self.spec.destination
        target = destination.server.rstrip("/").removesuffix(":443") or destination.name
        return target in (*_THIS_CLUSTER, snapshot.cluster.server.removesuffix(":443"))

    def listed_versions(self) -> Iterator[tuple[Key, str]]:
        for each in self.status.resources:
            yield (each.group, each.kind, each.namespace or None, each.name), each.version

    def members(self, snapshot: Snapshot) -> set[Key]:
        """Its status lists no hooks, and CRDs bear no mark, so both count."""
        names = [f"{self.metadata.namespace}_{self.name}"]
        if self.status.controller_namespace in ("", self.metadata.namespace):
            names.append(self.name)
        tracked = [each for name in names for each in _by_application(snapshot).get(name, ())]
        # Where it tracks by annotation, the label is Helm's.
        annotated = [each for each in tracked if _TRACKING_ID in each.metadata.annotations]
        listed = {key for key, _ in self.listed_versions()}
        taken_over = {
            key
            for key in listed & by_key(snapshot).keys()
            if _TRACKING_ID in by_key(snapshot)[key].metadata.annotations
            if _tracked_by(by_key(snapshot)[key]) not in ("", *names)
        }
        return listed - taken_over | {each.ref.key for each in annotated or tracked}

    def applier(self, now: Applier) -> Applier:
        policy = self.spec.sync_policy
        usual = replace(APPLIER, prunes=policy.automated.prune or None)
        return with_options(usual, policy.sync_options)

    def installation(self, snapshot: Snapshot, known: Installation) -> Installation:
        everything = frozenset(self.members(snapshot) - {known.ref.key})
        kept = frozenset(key for key in everything if self._keeps(key, by_key(snapshot).get(key)))
        known = replace(
            known,
            objects=everything - kept,
            kept=kept,
            members=everything,
            applier=self.applier(APPLIER),
            to_keep=f"annotate it with {OPTIONS}=Delete=false in Git",
        )
        if any(each.startswith(_CASCADE) for each in self.metadata.finalizers):
            return replace(known, waits=True)
        name = f"{self.metadata.namespace}/{self.name}"
        either = "`argocd app delete` deletes its resources, and kubectl does not"
        return replace(
            known,
            removal=shlex.join(["argocd", "app", "delete", name, "--yes"]),
            caveats=(f"it has no {_CASCADE}: {either}", *known.caveats),
            is_certain=False,
        )

    def unconfirmed(self, snapshot: Snapshot) -> tuple[tuple[str, ...], str]:
        if _APPROVAL in self.metadata.annotations:
            return (), ""
        guarded = (each for each in self.status.resources if each.requires_deletion_confirmation)
        ref, approval = self.ref(self.group(), self.kind), f"{_APPROVAL}={snapshot.now:%FT%TZ}"
        names = tuple(f"{each.kind} {each.name}" for each in guarded)
        return names, snapshot.options.kubectl("annotate", ref, approval)

    def _keeps(self, key: Key, entry: Entry | None) -> bool:
        """Argo CD never deletes a CRD with its Application. A resource's own option wins."""
        marks = entry.metadata.annotations if entry else {}
        options = (*marks.get(OPTIONS, "").split(","), *self.spec.sync_policy.sync_options)
        deletion = next((e.strip() for e in options if e.strip().startswith("Delete=")), "")
        return ObjectRef(*key).is_crd or deletion == "Delete=false" or is_kept_by_helm(marks)


@derived
def _by_application(snapshot: Snapshot) -> dict[str, list[Entry]]:
    return grouped(snapshot.entries, _tracked_by)


def _tracked_by(entry: Entry) -> str:
    name, is_copied = _tracking(entry.metadata, entry.resource)
    return "" if is_copied else name


def _tracking(meta: Metadata, resource: Resource | None) -> tuple[str, bool]:
    """The `[NAMESPACE_]NAME` in its mark, and whether the mark is a copy.

    Controllers copy marks to what they create, which Argo CD does not count as its own.
    """
    if tracking := meta.annotations.get(_TRACKING_ID):
        name, _, about = tracking.partition(":")
        is_of_kind = not resource or about.startswith(f"{resource.group}/{resource.kind}:")
        return name, not (is_of_kind and about.endswith(f"/{meta.name}"))
    is_made = meta.owner_references or (resource and resource.name in _BEAR_COPIED_LABELS)
    return meta.labels.get(_OWN_LABEL, meta.labels.get(_COMMON_LABEL, "")), bool(is_made)
