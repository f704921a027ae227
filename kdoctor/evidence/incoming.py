"""The `-f` manifests, placed in the cluster that they are meant for."""

from collections import Counter
from dataclasses import dataclass

from kdoctor.evidence.apiservices import ApiService
from kdoctor.evidence.crds import Crd, resource_of
from kdoctor.model.findings import Finding, Severity
from kdoctor.model.manifest import Manifest
from kdoctor.model.queries import Objects
from kdoctor.model.refs import Key, ObjectRef, Resource, join_api_version
from kdoctor.model.shapes import Entry, KubeObject, Metadata
from kdoctor.model.snapshot import Snapshot, derived

_UNNAMED = ("release-name", "RELEASE-NAME")  # what `helm template` uses when given no name


@dataclass(frozen=True)
class Incoming:
    manifest: Manifest
    ref: ObjectRef
    resource: Resource | None  # as it will be once the manifests' own CRDs are applied
    brings_its_api: bool  # the manifests define its CRD or its APIService

    @property
    def entry(self) -> Entry | None:
        labels = self.manifest.marks("labels")
        meta = Metadata(name=self.ref.name, namespace=self.ref.namespace, labels=labels)
        return Entry(self.resource, meta) if self.resource else None

    @property
    def crd(self) -> Crd | None:
        is_crd = self.ref.key[:2] == ("apiextensions.k8s.io", "CustomResourceDefinition")
        return self.manifest.shaped(Crd) if is_crd else None

    @property
    def always_created(self) -> bool:
        """Helm replaces a hook, and a generated name is new each time."""
        generated = not self.manifest.body["metadata"].get("name")
        return generated or "helm.sh/hook" in self.manifest.marks("annotations")

    def finding(self, code: str, severity: Severity, says: str, *evidence: str) -> Finding:
        return Finding(
            code=code,
            severity=severity,
            object=self.ref,
            location=self.manifest.location,
            message=f"{self.ref} {says}.",
            evidence=evidence,
        )


@derived
def incoming(snapshot: Snapshot) -> list[Incoming]:
    manifests = snapshot.options.manifests
    crds = (m.shaped(Crd) for m in manifests if m.kind == "CustomResourceDefinition")
    defined = {(crd.spec.group, crd.spec.names.kind): resource_of(crd) for crd in crds if crd}
    apis = (m.shaped(ApiService) for m in manifests if m.kind == "APIService")
    registered = {join_api_version(api.spec.group, api.spec.version) for api in apis if api}
    home = snapshot.options.home or snapshot.default_namespace
    placed = []
    for manifest in manifests:
        kind = manifest.group, manifest.kind
        resource = defined.get(kind) or snapshot.discovery.of_kind(*kind)
        namespace = manifest.namespace
        if resource:
            namespace = (namespace or home) if resource.namespaced else None
        ref = ObjectRef(*kind, namespace, manifest.name)
        brings = kind in defined or manifest.api_version in registered
        placed.append(Incoming(manifest, ref, resource, brings))
    return placed


@derived
def incoming_by_key(snapshot: Snapshot) -> dict[Key, Incoming]:
    return {item.ref.key: item for item in incoming(snapshot)}


def live_query(snapshot: Snapshot, item: Incoming) -> Objects[KubeObject] | None:
    resource = snapshot.discovery.of_kind(item.ref.group, item.ref.kind)
    if resource is None or "list" not in resource.verbs:
        return None
    return Objects(resource.name, KubeObject, item.ref.namespace, fresh=True)


def live_metadata(snapshot: Snapshot, item: Incoming) -> Metadata | None:
    """Of the object that the manifest would change."""
    query = live_query(snapshot, item)
    there = snapshot.objects(query) if query and snapshot.has(query) else ()
    return next((each.metadata for each in there if each.name == item.ref.name), None)


def release_named_by(snapshot: Snapshot, manifest: Manifest) -> str | None:
    """The Helm release that a manifest is part of, as far as it or its neighbours tell."""
    return _own_release(manifest) or _usual_release(snapshot)


def _own_release(manifest: Manifest) -> str | None:
    labels = manifest.marks("labels")
    name = manifest.marks("annotations").get("meta.helm.sh/release-name")
    name = name or labels.get("app.kubernetes.io/instance") or labels.get("release")
    return None if name in _UNNAMED else name


@derived
def _usual_release(snapshot: Snapshot) -> str | None:
    names = Counter(filter(None, map(_own_release, snapshot.options.manifests)))
    return next(iter(names)) if len(names) == 1 else None
