"""Argo CD's Applications, and Flux's Kustomizations and HelmReleases, which share one shape."""

from msgspec.structs import force_setattr

from kdoctor.model.queries import Objects
from kdoctor.model.redaction import redact
from kdoctor.model.shapes import KubeObject, Shape


class Destination(Shape, frozen=True):
    server: str = ""
    name: str = ""

    def __post_init__(self) -> None:
        force_setattr(self, "server", redact(self.server))


class Present(Shape, frozen=True):
    pass


class Automated(Shape, frozen=True):
    prune: bool = False


class Upgrade(Shape, frozen=True):
    crds: str = "Skip"
    disable_take_ownership: bool = False


class SyncPolicy(Shape, frozen=True):
    automated: Automated = Automated()
    sync_options: tuple[str, ...] = ()


class ParentSpec(Shape, frozen=True):
    destination: Destination = Destination()
    sync_policy: SyncPolicy = SyncPolicy()
    kube_config: Present | None = None
    suspend: bool = False
    prune: bool = False
    force: bool = False
    upgrade: Upgrade = Upgrade()
    deletion_policy: str = "MirrorPrune"
    release_name: str = ""
    target_namespace: str = ""
    storage_namespace: str = ""


class Member(Shape, frozen=True):
    group: str = ""
    version: str = ""
    kind: str = ""
    namespace: str = ""
    name: str = ""
    requires_deletion_confirmation: bool = False


class InventoryEntry(Shape, frozen=True):
    id: str = ""
    v: str = ""


class Inventory(Shape, frozen=True):
    entries: tuple[InventoryEntry, ...] = ()


class ParentStatus(Shape, frozen=True):
    resources: tuple[Member, ...] = ()
    inventory: Inventory = Inventory()
    controller_namespace: str = ""
    storage_namespace: str = ""


class GitOpsParent(KubeObject, frozen=True):
    stored_as = "GitOpsParent"
    spec: ParentSpec = ParentSpec()
    status: ParentStatus = ParentStatus()


def parents(resource: str, namespace: str | None) -> Objects[GitOpsParent]:
    return Objects(resource, GitOpsParent, namespace, optional="what GitOps tools manage")
