"""CustomResourceDefinitions, and the types that they define."""

from collections.abc import Collection
from dataclasses import replace

from kdoctor.model.queries import Objects
from kdoctor.model.refs import ObjectRef, Resource, crd_ref
from kdoctor.model.shapes import Conditions, KubeObject, Shape
from kdoctor.model.snapshot import Snapshot, derived
from kdoctor.resources.services import ClientConfig

CLEANUP_FINALIZER = "customresourcecleanup.apiextensions.k8s.io"
CONVERSION = "conversion"  # the `part` of a finding about a CRD's conversion webhook


class Names(Shape, frozen=True):
    plural: str = ""
    singular: str = ""
    kind: str = ""
    short_names: tuple[str, ...] = ()

    @property
    def all(self) -> set[str]:
        return {self.plural, self.singular, self.kind, f"{self.kind}List", *self.short_names}


class Version(Shape, frozen=True):
    name: str = ""
    served: bool = False
    storage: bool = False


class ConversionWebhook(Shape, frozen=True):
    client_config: ClientConfig = ClientConfig()


class Conversion(Shape, frozen=True):
    strategy: str = "None"
    webhook: ConversionWebhook = ConversionWebhook()


class CrdSpec(Shape, frozen=True):
    group: str = ""
    names: Names = Names()
    scope: str = ""
    versions: tuple[Version, ...] = ()
    conversion: Conversion = Conversion()


class CrdStatus(Conditions, frozen=True):
    stored_versions: tuple[str, ...] = ()


class Crd(KubeObject, frozen=True):
    stored_as = "Crd"
    spec: CrdSpec = CrdSpec()
    status: CrdStatus = CrdStatus()

    @property
    def object(self) -> ObjectRef:
        return crd_ref(self.name, self.metadata.uid)

    @property
    def group_kind(self) -> tuple[str, str]:
        """Of its objects."""
        return self.spec.group, self.spec.names.kind

    @property
    def terminating(self) -> bool:
        return self.metadata.deletion_timestamp is not None

    @property
    def established(self) -> bool:
        return self.status.state_of("Established") == "True"

    @property
    def converts_by_webhook(self) -> bool:
        return self.spec.conversion.strategy == "Webhook"

    @property
    def needs_conversion(self) -> bool:
        return len({*self.served_versions, *self.status.stored_versions}) > 1

    @property
    def storage_version(self) -> str:
        return next((version.name for version in self.spec.versions if version.storage), "")

    @property
    def stale_versions(self) -> tuple[str, ...]:
        """The others that objects may still be stored in."""
        return tuple(each for each in self.status.stored_versions if each != self.storage_version)

    @property
    def served_versions(self) -> tuple[str, ...]:
        """The storage version first: it needs no conversion and loses no field."""
        served = [version.name for version in self.spec.versions if version.served]
        return tuple(sorted(served, key=lambda name: name != self.storage_version))

    def stored_outside(self, versions: Collection[str]) -> list[str]:
        """The server refuses a change to a CRD with only `versions` while there are any."""
        return [each for each in self.status.stored_versions if versions and each not in versions]

    def defines(self, version: str) -> bool:
        return any(each.name == version for each in self.spec.versions)


CRDS = Objects("customresourcedefinitions.apiextensions.k8s.io", Crd)


@derived
def crds_by_name(snapshot: Snapshot) -> dict[str, Crd]:
    return {crd.name: crd for crd in snapshot.objects(CRDS)}


def with_all_versions(snapshot: Snapshot, crd: Crd) -> Crd:
    """A plain look may know only the version that it serves."""
    if not snapshot.options.is_only_a_look or len(crd.spec.versions) > 1:
        return crd
    return next(iter(snapshot.objects(replace(CRDS, name=crd.name))), crd)


def custom_resources(snapshot: Snapshot) -> list[Resource]:
    crds = snapshot.objects(CRDS)
    return [resource_of(crd) for crd in crds if crd.established and crd.served_versions]


def resource_of(crd: Crd) -> Resource:
    names = crd.spec.names
    return Resource(
        group=crd.spec.group,
        plural=names.plural,
        kind=names.kind,
        namespaced=crd.spec.scope == "Namespaced",
        versions=crd.served_versions,
        verbs=("create", "delete", "get", "list", "patch", "update"),
        aliases=(names.singular, *names.short_names),
        custom=True,
    )


def migration_command(snapshot: Snapshot, *crds: ObjectRef) -> str:
    only = (word for each in crds for word in ("--only", each.argument))
    return snapshot.options.command("kdoctor", "fix", "upgrade", *only)


def end_of_conversion(crd: Crd) -> list[dict[str, object]]:
    """A JSON patch that loses nothing: only the one stored version stays served."""
    patch: list[dict[str, object]] = [
        {"op": "test", "path": "/status/storedVersions", "value": [crd.storage_version]},
        {"op": "replace", "path": "/spec/conversion", "value": {"strategy": "None"}},
    ]
    patch += (
        {"op": "replace", "path": f"/spec/versions/{place}/served", "value": each.storage}
        for place, each in enumerate(crd.spec.versions)
        if each.served != each.storage
    )
    return patch
