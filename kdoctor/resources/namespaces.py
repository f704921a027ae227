"""Namespaces as whole objects: metadata lists lack `spec.finalizers`."""

from kdoctor.model.queries import Objects
from kdoctor.model.refs import ObjectRef, namespace_ref
from kdoctor.model.shapes import Conditions, KubeObject, Shape
from kdoctor.model.snapshot import Snapshot, derived

CONTENT_FINALIZER = "kubernetes"


class NamespaceSpec(Shape, frozen=True):
    finalizers: tuple[str, ...] = ()


class Namespace(KubeObject, frozen=True):
    stored_as = "Namespace"
    spec: NamespaceSpec = NamespaceSpec()
    status: Conditions = Conditions()

    @property
    def object(self) -> ObjectRef:
        return namespace_ref(self.name, self.metadata.uid)

    @property
    def emptied(self) -> bool:
        """Whether the namespace controller has finished with its content."""
        return CONTENT_FINALIZER not in self.spec.finalizers


NAMESPACES = Objects("namespaces", Namespace)


@derived
def namespaces_by_name(snapshot: Snapshot) -> dict[str | None, Namespace]:
    return {namespace.name: namespace for namespace in snapshot.objects(NAMESPACES)}


def is_terminating(snapshot: Snapshot, name: str | None) -> bool:
    namespace = namespaces_by_name(snapshot).get(name)
    return bool(namespace and namespace.metadata.deletion_timestamp)


def is_missing(snapshot: Snapshot, namespace: str | None) -> bool:
    is_unlisted = bool(namespace) and namespace not in namespaces_by_name(snapshot)
    return is_unlisted and snapshot.has(NAMESPACES)
