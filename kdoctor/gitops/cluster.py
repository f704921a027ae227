"""The cluster's own deployers, sources and values, for what the repository does not define."""

from collections.abc import Callable
from functools import cache, cached_property

from kdoctor.gitops.errors import Unrenderable
from kdoctor.gitops.kinds import (
    APPLICATION,
    APPLICATION_SET,
    DEPLOYERS,
    HELM_RELEASE,
    KUSTOMIZATION,
    type_of,
)
from kdoctor.model.json_fields import items, mapping, text
from kdoctor.model.manifest import Manifest
from kdoctor.model.once import Once
from kdoctor.model.operations import Json
from kdoctor.model.refs import Location, ObjectRef

# By group, kind, namespace and name; without the last two, all of the kind. Raises Unrenderable.
Reader = Callable[[str, str, str | None, str | None], list[Json]]

IN_THE_CLUSTER = Location("<cluster>", 1)
_NOT_IN_USE = (
    "nothing in the cluster takes values from it yet, and a repository may not choose which "
    "Secrets kdoctor reads"
)


class Cluster:
    def __init__(self, read: Reader) -> None:
        self._read = read
        self.all_of = cache(self._all_of)
        self._once = Once(Unrenderable)

    @cached_property
    def deployers(self) -> dict[ObjectRef, Manifest]:
        found: dict[ObjectRef, Manifest] = {}
        for kind in DEPLOYERS:
            try:
                found |= self.all_of(*kind)
            except Unrenderable:
                if kind != APPLICATION_SET:
                    raise
        return found

    def get(self, ref: ObjectRef) -> Manifest | None:
        if ref.group.endswith("fluxcd.io"):
            return self.all_of(ref.group, ref.kind).get(ref)
        if ref.kind == "Secret" and (ref.namespace, ref.name) not in self._secrets_in_use:
            raise Unrenderable(_NOT_IN_USE)
        return self._once(ref, lambda: next(map(_manifest, self._read(*ref.key)), None))

    def manager_of(self, manifest: Manifest) -> ObjectRef | None:
        """The live deployer that has applied a live object."""
        labels = manifest.marks("labels")
        for group, kind in (KUSTOMIZATION, HELM_RELEASE):
            if name := labels.get(f"{group}/name"):
                return ObjectRef(group, kind, labels.get(f"{group}/namespace"), name)
        return self._listed_by.get(manifest.ref())

    @cached_property
    def parents(self) -> set[ObjectRef | None]:
        """The live deployers that have applied a Kustomization or an Application."""
        children = (
            e for e in self.deployers.values() if type_of(e) in (KUSTOMIZATION, APPLICATION)
        )
        return set(map(self.manager_of, children))

    @cached_property
    def _listed_by(self) -> dict[ObjectRef, ObjectRef]:
        return {
            ObjectRef(*(text(each, key) for key in ("group", "kind", "namespace", "name"))): ref
            for ref, application in self.all_of(*APPLICATION).items()
            for each in items(application.body, "status.resources")
        }

    @cached_property
    def _secrets_in_use(self) -> set[tuple[str | None, str]]:
        return {
            (ref.namespace, text(each, "name"))
            for ref, deployer in self.deployers.items()
            for path in ("spec.valuesFrom", "spec.postBuild.substituteFrom")
            for each in items(deployer.body, path)
            if text(each, "kind") == "Secret"
        }

    def _all_of(self, group: str, kind: str) -> dict[ObjectRef, Manifest]:
        return {each.ref(): each for each in map(_manifest, self._read(group, kind, None, None))}


def _manifest(body: Json) -> Manifest:
    mapping(body, "metadata").pop("managedFields", None)
    return Manifest(body, IN_THE_CLUSTER)
