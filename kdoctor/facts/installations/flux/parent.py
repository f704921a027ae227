"""What a Kustomization and a HelmRelease have in common."""

from collections.abc import Iterator

from kdoctor.facts.installations.installation import Detach
from kdoctor.facts.installations.interface import ManagingTool, Parent
from kdoctor.model.queries import Objects
from kdoctor.model.refs import Key, Resource
from kdoctor.model.shapes import KubeObject, Metadata, Present, Shape
from kdoctor.model.snapshot import Snapshot

_ACCOUNTS = "serviceaccounts"


class FluxSpec(Shape, frozen=True):
    kube_config: Present | None = None
    suspend: bool = False
    service_account_name: str = ""
    target_namespace: str = ""


class _InventoryEntry(Shape, frozen=True):
    id: str = ""
    v: str = ""


class _Inventory(Shape, frozen=True):
    entries: tuple[_InventoryEntry, ...] = ()


class _Status(Shape, frozen=True):
    inventory: _Inventory = _Inventory()
    storage_namespace: str = ""


class FluxParent(Parent, frozen=True):
    detach = Detach("Suspend it", '{"spec":{"suspend":true}}')

    spec: FluxSpec = FluxSpec()
    status: _Status = _Status()

    @classmethod
    def named_by(cls, meta: Metadata, resource: Resource | None) -> ManagingTool | None:
        if not (name := meta.labels.get(f"{cls.group()}/name")):
            return None
        home = meta.labels.get(f"{cls.group()}/namespace")
        return ManagingTool("gitops", cls.title(), home, name, cls)

    @property
    def target(self) -> str:
        return self.spec.target_namespace

    def why_nothing_goes(self, snapshot: Snapshot) -> str:
        """A clause, if Flux deletes nothing with it."""
        if self.spec.suspend:
            return "it is suspended, so Flux deletes nothing with it"
        if not (name := self.spec.service_account_name):
            return ""
        purpose = "whether the account that Flux acts as exists"
        query = Objects(_ACCOUNTS, KubeObject, self.metadata.namespace, name, optional=purpose)
        if snapshot.has(query) and not snapshot.objects(query):
            return f"its service account {name} is gone, so Flux deletes nothing with it"
        return ""

    def is_local(self, snapshot: Snapshot) -> bool:
        return self.spec.kube_config is None

    def listed_versions(self) -> Iterator[tuple[Key, str]]:
        entries = self.status.inventory.entries
        return ((_key(each.id), each.v) for each in entries if each.id.count("_") >= 3)

    def members(self, snapshot: Snapshot) -> set[Key]:
        """By its inventory or, since older HelmReleases have none, by its labels."""
        if self.status.inventory.entries:
            return {key for key, _ in self.listed_versions()}
        marks = self.labels_of_members().items()
        return {
            each.ref.key
            for each in snapshot.entries
            if marks <= each.metadata.labels.items() and not each.metadata.owner_references
        }

    def labels_of_members(self) -> dict[str, str | None]:
        group = self.group()
        return {f"{group}/name": self.name, f"{group}/namespace": self.metadata.namespace}


def _key(entry: str) -> Key:
    """`namespace_name_group_Kind`, where a colon in the name is written as two underscores."""
    namespace, _, rest = entry.partition("_")
    name, group, kind = rest.rsplit("_", 2)
    return group, kind, namespace or None, name.replace("__", ":")
