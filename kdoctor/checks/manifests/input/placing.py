"""The `-f` manifests, placed in the cluster that they are meant for."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from msgspec.structs import replace

from kdoctor.checks.manifests.input.bundles import own_release
from kdoctor.checks.manifests.input.pairing import (
    Pair,
    bundles,
    default_home,
    deployer_of,
    home_of,
    pairs,
)
from kdoctor.facts.installations.tools import as_parent
from kdoctor.model.findings import Finding, Severity
from kdoctor.model.manifest import Manifest
from kdoctor.model.queries import Objects
from kdoctor.model.refs import ObjectRef, Resource, join_api_version, namespace_ref
from kdoctor.model.shapes import Entry, KubeObject, Metadata
from kdoctor.model.snapshot import Snapshot, derived
from kdoctor.resources.apiservices import ApiService
from kdoctor.resources.crd_schemas import WholeCrd
from kdoctor.resources.crds import Crd, resource_of


@dataclass(frozen=True)
class Incoming:
    manifest: Manifest
    ref: ObjectRef
    resource: Resource | None  # as it will be once the manifests' own CRDs are applied
    brings_its_api: bool  # the manifests define its CRD or its APIService
    always_created: bool = False  # its tool deletes it first, or a generated name is new each time
    is_hook: bool = False
    is_reinstalled: bool = False  # its tool uninstalls it first

    @property
    def resource_name(self) -> str:
        return self.resource.name if self.resource else ""

    @property
    def entry(self) -> Entry | None:
        labels = self.manifest.marks("labels")
        meta = Metadata(name=self.ref.name, namespace=self.ref.namespace, labels=labels)
        return Entry(self.resource, meta) if self.resource else None

    @cached_property
    def crd(self) -> Crd | None:
        return self.manifest.shaped(Crd) if self.ref.is_crd else None

    @property
    def whole_crd(self) -> WholeCrd | None:
        is_v1 = self.ref.is_crd and self.manifest.version == "v1"
        return self.manifest.shaped(WholeCrd) if is_v1 else None

    @property
    def is_outside_its_release(self) -> bool:
        """Helm keeps no track of what is in crds/, or of what a hook applies."""
        return self.manifest.from_crds_folder or self.manifest.applied_by is not None

    @property
    def is_encrypted(self) -> bool:
        sops = self.manifest.body.get("sops")
        return isinstance(sops, dict) and "mac" in sops

    @property
    def marks(self) -> dict[str, str]:
        return self.manifest.marks("labels") | self.manifest.marks("annotations")

    def finding(
        self, code: str, severity: Severity, says: str, *evidence: str, **more: Any
    ) -> Finding:
        """`more` are further fields of the finding, or replace its object or message."""
        about = {"object": self.ref, "location": self.manifest.location}
        fields: dict[str, Any] = {**about, "message": f"{self.ref} {says}.", **more}
        return Finding(code=code, severity=severity, evidence=evidence, **fields)


@derived
def given(snapshot: Snapshot) -> list[Incoming]:
    """All that are meant for this cluster, whether or not their tool applies them."""
    here = {each.deployer for each in bundles(snapshot)}
    return place(snapshot, [m for m in snapshot.options.change.manifests if m.deployer in here])


def place(snapshot: Snapshot, manifests: Sequence[Manifest]) -> list[Incoming]:
    crds = (m.shaped(Crd) for m in manifests if m.ref().is_crd)
    defined = {crd.group_kind: resource_of(crd) for crd in crds if crd}
    apis = (m.shaped(ApiService) for m in manifests if m.ref().is_api_service)
    registered = {join_api_version(api.spec.group, api.spec.version) for api in apis if api}
    placed = []
    for manifest in manifests:
        kind = manifest.group, manifest.kind
        resource = defined.get(kind) or snapshot.discovery.of_kind(*kind)
        namespace = manifest.namespace
        if resource:
            namespace = (namespace or home_for(snapshot, manifest)) if resource.namespaced else None
        ref = ObjectRef(*kind, namespace, manifest.name)
        if target := _overruling_home(snapshot, manifest):  # as Kustomize's `namespace` does it
            ref = namespace_ref(target) if ref.is_namespace else ref
            ref = replace(ref, namespace=target) if namespace else ref
        brings = kind in defined or manifest.api_version in registered
        placed.append(Incoming(manifest, ref, resource, brings))
    return placed


def _overruling_home(snapshot: Snapshot, manifest: Manifest) -> str:
    pair = _pair_by_manifest(snapshot).get(id(manifest))
    if not pair:
        return ""
    deployer = deployer_of(snapshot, pair.bundle)
    if parent := deployer and as_parent(deployer):
        return parent.target if parent.overrules_namespaces else ""
    now = pair.old and pair.old.installation
    return now.home if now and now.overrules_namespaces else ""


def home_for(snapshot: Snapshot, manifest: Manifest) -> str:
    """Its namespace, if it names none. An old manifest's is that of its successors."""
    pair = _pair_by_manifest(snapshot).get(id(manifest))
    return (home_of(snapshot, pair) if pair else None) or default_home(snapshot)


@derived
def _pair_by_manifest(snapshot: Snapshot) -> dict[int, Pair]:
    return {
        id(manifest): pair
        for pair in reversed(pairs(snapshot))
        for bundle in (pair.bundle, pair.old and pair.old.bundle)
        if bundle
        for manifest in bundle.manifests
    }


def live_query(snapshot: Snapshot, item: Incoming) -> Objects[KubeObject] | None:
    resource = snapshot.discovery.of(item.ref)
    if resource is None or "list" not in resource.verbs:
        return None
    return Objects(resource.name, KubeObject, item.ref.namespace, fresh=True)


def live_metadata(snapshot: Snapshot, item: Incoming) -> Metadata | None:
    """Of the object that the manifest would change."""
    query = live_query(snapshot, item)
    return _by_name(snapshot, query).get(item.ref.name) if query else None


def is_update(snapshot: Snapshot, item: Incoming) -> bool:
    return bool(live_metadata(snapshot, item)) and not item.always_created


@derived
def _by_name(snapshot: Snapshot, query: Objects[KubeObject]) -> dict[str, Metadata]:
    return {each.name: each.metadata for each in snapshot.objects(query)}


def release_named_by(snapshot: Snapshot, manifest: Manifest) -> str | None:
    """The Helm release that a manifest is part of, as far as it or its neighbours tell."""
    names = _pair_by_manifest(snapshot)[id(manifest)].bundle.names
    return own_release(manifest) or (min(names) if len(names) == 1 else None)
