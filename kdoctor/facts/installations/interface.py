"""What the folder of a GitOps tool must provide."""

from collections.abc import Iterator
from typing import ClassVar, Literal, NamedTuple, TypeVar

from kdoctor.facts.installations.applier import Applier
from kdoctor.facts.installations.health import Reporter
from kdoctor.facts.installations.installation import Detach, Installation
from kdoctor.model.queries import Objects
from kdoctor.model.refs import Key, Resource
from kdoctor.model.release import Release
from kdoctor.model.shapes import KubeObject, Metadata
from kdoctor.model.snapshot import Snapshot

P = TypeVar("P", bound="Parent")


class GitOpsTool(NamedTuple):
    applier: Applier
    parents: tuple[type["Parent"], ...]
    domain: str  # of the marks by which a manifest tells it what to do
    writer_prefixes: tuple[str, ...] = ()  # of the field managers of its other programs
    reporters: tuple[Reporter, ...] = ()


class Parent(KubeObject, frozen=True):
    """An object that stands for an installation. A subclass is also the shape that is read."""

    resource: ClassVar[str]
    kind: ClassVar[str]
    usual: ClassVar[Applier]  # how it applies, unless its spec says otherwise
    writers: ClassVar[tuple[str, ...]]  # the field managers that it applies as
    detach: ClassVar[Detach]
    overrules_namespaces: ClassVar[bool] = False  # `target` counts for manifests that name another
    defaults_are_safe = True

    @classmethod
    def group(cls) -> str:
        return cls.resource.partition(".")[2]

    @classmethod
    def title(cls) -> str:
        return f"the {cls.usual.title} {cls.kind}"

    @classmethod
    def runs_helm(cls) -> bool:
        """If so, Helm's records and marks tell of its objects."""
        return cls.usual.tool == "helm"

    @classmethod
    def query(cls: type[P], namespace: str | None = None) -> Objects[P]:
        return Objects(cls.resource, cls, namespace, optional="what GitOps tools manage")

    @classmethod
    def named_by(cls, meta: Metadata, resource: Resource | None) -> "ManagingTool | None":
        """The parent of this kind that the marks on an object name."""
        raise NotImplementedError

    @property
    def target(self) -> str:
        """The namespace that it deploys to, if it names one."""
        raise NotImplementedError

    @property
    def waits_for_members(self) -> bool:
        """Whether its deletion does, at least for a while."""
        raise NotImplementedError

    def why_reinstalled(self, home: str, old: Release, has_new_chart: bool) -> str:
        """A clause, if this new spec has its release uninstalled first. It lies in `home`."""
        return ""

    def is_local(self, snapshot: Snapshot) -> bool:
        """Whether it deploys to this cluster."""
        raise NotImplementedError

    def listed_versions(self) -> Iterator[tuple[Key, str]]:
        """The objects that its status lists, with the version at which each is applied."""
        raise NotImplementedError

    def members(self, snapshot: Snapshot) -> set[Key]:
        raise NotImplementedError

    def applier(self, snapshot: Snapshot, now: Applier | None) -> Applier:
        """How it applies with this spec. `now` is how its installation has been, if it has one."""
        raise NotImplementedError

    def installation(self, snapshot: Snapshot, known: Installation) -> Installation:
        """Adds to `known`, which has what is true of any parent."""
        raise NotImplementedError

    def unconfirmed(self, snapshot: Snapshot) -> tuple[tuple[str, ...], str]:
        """The objects whose deletion someone must confirm, and the command for that."""
        return (), ""


class ManagingTool(NamedTuple):
    role: Literal["gitops", "olm", "addon", "helm"]
    title: str  # "the Helm release"; only the tool's, if just a field manager tells
    namespace: str | None = None
    name: str = ""
    parent: type[Parent] | None = None
    is_copied: bool = False  # a controller copied the mark from the object that it is about

    def __str__(self) -> str:
        name = f"{self.namespace}/{self.name}" if self.namespace else self.name
        return f"{self.title} {name}" if name else self.title
