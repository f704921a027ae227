"""An Application: which objects are its own, and what goes with it."""

import shlex
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime

from msgspec import ValidationError, convert

from kdoctor.facts.installations.applier import Applier, listed_in
from kdoctor.facts.installations.argocd.project import is_denied
from kdoctor.facts.installations.argocd.settings import settings_in
from kdoctor.facts.installations.argocd.spec import Spec, Status
from kdoctor.facts.installations.argocd.sync import (
    APPLIER,
    OPTIONS,
    Sync,
    default_option,
    option_in,
)
from kdoctor.facts.installations.argocd.tracking import (
    BY_ID,
    DOMAIN,
    LABELS,
    OWN_LABEL,
    TRACKING_ID,
    Tracking,
    maker_of,
    marked,
)
from kdoctor.facts.installations.helm.applying import is_kept_by_helm
from kdoctor.facts.installations.installation import Detach, Installation
from kdoctor.facts.installations.interface import ManagingTool, Parent
from kdoctor.model.refs import Key, ObjectRef, Resource
from kdoctor.model.shapes import Entry, Metadata
from kdoctor.model.snapshot import Snapshot
from kdoctor.resources.data_kinds import holds_data
from kdoctor.resources.sweep import by_key, existing

_APPROVAL = f"{DOMAIN}/deletion-approved"
_RESPECTS = "RespectIgnoreDifferences=true"
_CASCADE = f"resources-finalizer.{DOMAIN}"
_THIS_CLUSTER = ("in-cluster", "https://kubernetes.default.svc")


class Application(Parent, frozen=True):
    stored_as = "GitOpsParent"
    resource = "applications.argoproj.io"
    kind = "Application"
    usual = APPLIER
    writers = (APPLIER.manager, "argocd-application-controller")
    detach = Detach("Remove its finalizers", '{"metadata":{"finalizers":null}}')

    spec: Spec = Spec()
    status: Status = Status()

    @classmethod
    def named_by(cls, meta: Metadata, resource: Resource | None) -> ManagingTool | None:
        # Helm's charts set the common label too.
        is_marked = TRACKING_ID in meta.annotations or OWN_LABEL in meta.labels
        if not (is_marked or any(e.manager.startswith("argocd") for e in meta.managed_fields)):
            return None
        tracking = BY_ID if TRACKING_ID in meta.annotations else Tracking(LABELS)
        home, _, name = tracking.name_in(meta).rpartition("_")
        is_copied = tracking.is_copied(meta, resource)
        found = ManagingTool("gitops", cls.title(), home or None, name, cls, is_copied)
        return found if name else None

    @property
    def target(self) -> str:
        return self.spec.destination.namespace

    @property
    def waits_for_members(self) -> bool:
        return True

    def is_local(self, snapshot: Snapshot) -> bool:
        destination = self.spec.destination
        target = destination.server.rstrip("/").removesuffix(":443") or destination.name
        return target in (*_THIS_CLUSTER, snapshot.cluster.server.removesuffix(":443"))

    def listed_versions(self) -> Iterator[tuple[Key, str]]:
        return ((each.key, each.version) for each in self.status.resources)

    def members(self, snapshot: Snapshot) -> set[Key]:
        """Its status lists no hooks, and CRDs bear no mark, so both count."""
        tracking, names = self._tracking(snapshot), self._names
        listed = {key for key, _ in self.listed_versions()}
        taken_over = {
            each.ref.key
            for each in existing(snapshot, listed)
            if BY_ID.name_in(each.metadata) not in ("", *names)
            if not BY_ID.is_copied(each.metadata, each.resource)
        }
        own = (e for e in self._marked(snapshot) if not tracking.is_copied(e.metadata, e.resource))
        return listed - taken_over | {each.ref.key for each in own}

    def applier(self, snapshot: Snapshot, now: Applier | None) -> Applier:
        automated, options = self.spec.sync_policy.automated, self.spec.sync_policy.sync_options
        respected = self.spec.ignore_differences if _RESPECTS in options else ()
        manages = self.spec.sync_policy.managed_namespace_metadata is not None
        return replace(
            APPLIER,
            ignore_rules=tuple(each.rule for each in respected),
            managed_namespace=self.target if manages else "",
            prunes=(automated.prune and automated.enabled) or None,
            project=self._project,
            creates_namespace=self.target if "CreateNamespace=true" in options else "",
            prune_option=default_option(snapshot, options, "Prune"),
            orphans="PrunePropagationPolicy=orphan" in options,
            replaces="Replace=true" in options,
            server_side="ServerSideApply=true" in options,
            labels=now.labels if isinstance(now, Sync) else LABELS,
        )

    def installation(self, snapshot: Snapshot, known: Installation) -> Installation:
        """It goes by the marks, whatever its status lists."""
        tracking, members = self._tracking(snapshot), self.members(snapshot) - {known.ref.key}
        own = [
            each
            for each in self._marked(snapshot)
            if each.ref.key != known.ref.key
            if not is_denied(snapshot, *self._project, each.ref.key)
        ]
        makers = {each.ref.key: maker_of(snapshot, each) for each in own}
        # A copied id stops the pruning of an object, and not its deletion with the Application.
        prunable = {each.ref.key for each in own if tracking.labels or not _has_copied_id(each)}
        ownerless = {key for key in prunable if not makers[key]}
        unseen = self._unseen(snapshot)
        deleted = self._deleted_with_it(snapshot, own, makers) | unseen
        known = replace(
            known,
            objects=deleted,
            kept=frozenset(members - deleted),
            members=frozenset(members | ownerless),
            spared=frozenset(members - ownerless - unseen),
            followers={key: maker for key in prunable if (maker := makers[key])},
            needs_confirmation=deleted & self._guarded,
            applier=self.applier(snapshot, replace(APPLIER, labels=tracking.labels)),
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
        if self._is_approved():
            return (), ""
        ref, approval = self.ref(self.group(), self.kind), f"{_APPROVAL}={snapshot.now:%FT%TZ}"
        names = tuple(sorted(f"{kind} {name}" for _, kind, _, name in self._guarded))
        return names, snapshot.options.kubectl("annotate", ref, "--overwrite", approval)

    def _is_approved(self) -> bool:
        """An approval of an earlier pruning does not count."""
        try:
            approved = convert(self.metadata.annotations.get(_APPROVAL), datetime)
        except ValidationError:
            return False
        return bool(approved.tzinfo) and approved >= (self.metadata.deletion_timestamp or approved)

    def _deleted_with_it(
        self, snapshot: Snapshot, own: list[Entry], makers: dict[Key, Key | None]
    ) -> frozenset[Key]:
        unkept = [each for each in own if not self._keeps(snapshot, each)]
        first = {each.ref.key for each in unkept if not makers[each.ref.key]}
        # Where only its name ties a claim to a StatefulSet, it is Argo CD's once that has gone.
        loose = (e for e in unkept if holds_data(e.ref) and not e.metadata.owner_references)
        return frozenset(first | {e.ref.key for e in loose if makers[e.ref.key] in first})

    def _keeps(self, snapshot: Snapshot, entry: Entry) -> bool:
        """It never deletes a CRD with its Application. A resource's own option wins."""
        marks, defaults = entry.metadata.annotations, self.spec.sync_policy.sync_options
        if entry.ref.is_crd or is_kept_by_helm(marks):
            return True
        own = option_in(listed_in(marks, OPTIONS), "Delete")
        return (own or default_option(snapshot, defaults, "Delete")) == "false"

    @property
    def _guarded(self) -> set[Key]:
        """By Delete=confirm, and by Prune=confirm too."""
        return {each.key for each in self.status.resources if each.requires_deletion_confirmation}

    @property
    def _argos_namespace(self) -> str | None:
        return self.status.controller_namespace or self.metadata.namespace

    @property
    def _project(self) -> tuple[str | None, str]:
        return self._argos_namespace, self.spec.project

    @property
    def _names(self) -> list[str]:
        """As marks have it."""
        qualified = f"{self.metadata.namespace}_{self.name}"
        is_at_home = self._argos_namespace == self.metadata.namespace
        return [qualified, self.name] if is_at_home else [qualified]

    def _tracking(self, snapshot: Snapshot) -> Tracking:
        """Where no method is set, its objects show it, since the default changed in 3.0."""
        settings = settings_in(snapshot, self._argos_namespace)
        by_id = (each for name in self._names for each in marked(snapshot, BY_ID).get(name, ()))
        has_ids = any(not BY_ID.is_copied(each.metadata, each.resource) for each in by_id)
        method = settings.method if settings else ""
        if method != "label" and (method or has_ids):
            return BY_ID
        return Tracking((settings.label or LABELS[-1],) if settings else LABELS)

    def _marked(self, snapshot: Snapshot) -> list[Entry]:
        """What it lists counts too, since it may go by another mark than kdoctor thinks."""
        by_name = marked(snapshot, self._tracking(snapshot))
        found = {each.ref.key: each for name in self._names for each in by_name.get(name, ())}
        listed = existing(snapshot, (key for key, _ in self.listed_versions()))
        own = (e for e in listed if BY_ID.name_in(e.metadata) in ("", *self._names))
        return list((found | {e.ref.key: e for e in own if not e.ref.is_crd}).values())

    def _unseen(self, snapshot: Snapshot) -> set[Key]:
        """Those that it lists, and whose marks could not be read."""
        listed = (key for key, _ in self.listed_versions() if not ObjectRef(*key).is_crd)
        return {key for key in listed if key not in by_key(snapshot)}


def _has_copied_id(entry: Entry) -> bool:
    resource, meta = entry
    return TRACKING_ID in meta.annotations and BY_ID.is_copied(meta, resource)
