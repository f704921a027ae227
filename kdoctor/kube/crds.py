"""List CRDs without their schemas, where metadata and discovery tell all that a check asks.

A schema runs to 1 MB, and the server has no way to leave it out.
"""

from dataclasses import replace

from kdoctor.kube.client import Client
from kdoctor.kube.concurrency import side_by_side
from kdoctor.kube.errors import ApiError
from kdoctor.kube.lists import CACHED, METADATA_ONLY, may_work_in_pages, visit_each
from kdoctor.kube.quoting import list_redacted
from kdoctor.model.discovery import Discovery
from kdoctor.model.json_fields import mapping
from kdoctor.model.operations import Json
from kdoctor.model.refs import Resource
from kdoctor.model.shapes import Condition, Metadata, to_shape
from kdoctor.model.snapshot import Snapshot
from kdoctor.resources.crds import CRDS, Crd, CrdSpec, CrdStatus, Names, Version

_MOST_BY_NAME = 100
_IN_SERVICE = (Condition("NamesAccepted", "True"), Condition("Established", "True"))


def list_crds(client: Client, snapshot: Snapshot, resource: Resource) -> list[Crd]:
    """Some may lack versions that have never been served, which `with_all_versions` adds."""
    if not (options := snapshot.options).is_only_a_look:
        whole = replace(CRDS, fresh=options.change.has_requirements)
        return list_redacted(client, snapshot, resource, whole)
    try:
        found = _by_metadata(client, snapshot, resource)
    except ApiError as error:
        if not may_work_in_pages(error, CRDS):
            raise
        return list_redacted(client, snapshot, resource, replace(CRDS, fresh=True))
    return list_redacted(client, snapshot, resource, CRDS) if found is None else found


def _by_metadata(client: Client, snapshot: Snapshot, resource: Resource) -> list[Crd] | None:
    """None if too many would have to be read one by one."""
    found: dict[str, Crd | None] = {}

    def note(item: Json) -> None:
        meta = mapping(item, "metadata")
        served = _in_one_version(snapshot.discovery, name := meta.get("name", ""))
        found[name] = _as_served(meta, served) if served and _is_as_created(meta) else None

    visit_each(client, resource, None, CACHED, note, METADATA_ONLY)
    others = [replace(CRDS, name=name) for name, crd in found.items() if not crd]
    if len(others) > min(_MOST_BY_NAME, len(found) / 2):
        return None
    for those in side_by_side(lambda each: list_redacted(client, snapshot, resource, each), others):
        found |= {each.name: each for each in those}
    return list(filter(None, found.values()))


def _in_one_version(discovery: Discovery, name: str) -> Resource | None:
    """Of several, discovery does not say which is stored."""
    served = discovery.named(name)
    is_certain = served and not (served.built_in or discovery.group_failure(served.group))
    return served if served and is_certain and len(served.versions) == 1 else None


def _is_as_created(meta: Json) -> bool:
    """Then it has had only one storage version, and has no conversion webhook."""
    writes = [(e.get("manager"), mapping(e, "fieldsV1")) for e in meta.get("managedFields") or ()]
    conversion = (key for _, fields in writes for key in mapping(fields, "f:spec.f:conversion"))
    return (
        meta.get("generation") == 1
        and not meta.get("deletionTimestamp")
        and any("f:scope" in mapping(fields, "f:spec") for _, fields in writes)
        and not any(key.startswith("f:webhook") for key in conversion)
        and all(manager == "kube-apiserver" for manager, fields in writes if "f:status" in fields)
    )


def _as_served(meta: Json, served: Resource) -> Crd:
    singular, *short_names = served.aliases or ("",)
    spec = CrdSpec(
        group=served.group,
        names=Names(served.plural, singular, served.kind, tuple(short_names)),
        scope="Namespaced" if served.namespaced else "Cluster",
        versions=tuple(Version(each, served=True, storage=True) for each in served.versions),
    )
    status = CrdStatus(_IN_SERVICE, served.versions)
    return Crd(to_shape(meta, Metadata), spec, status)
