"""The workloads, pods and custom objects that name an object, and so need it."""

from kdoctor.facts.deletion.simulation import Removal
from kdoctor.facts.workloads.mentions import custom_users
from kdoctor.model.refs import ObjectRef, namespace_ref
from kdoctor.model.snapshot import Snapshot, derived
from kdoctor.resources.pod_inputs import PodInputs
from kdoctor.resources.pod_sets import POD_SETS
from kdoctor.resources.sweep import by_key, owners_of

POD_INPUTS = (("", "Secret"), ("", "ConfigMap"), ("", "ServiceAccount"))
_PURPOSE = "what the workloads that stay still need"
_MAKE_PODS = {kind: query.resource for kind, query in POD_SETS.items()} | {("", "Pod"): "pods"}


def users(snapshot: Snapshot, ref: ObjectRef, home: str | None = None) -> list[ObjectRef]:
    """Those in its own namespace, or in `home` if it has none."""
    return _by_name(snapshot, ref.namespace or home)[0].get(f"{ref.kind}/{ref.name}", [])


def are_known(snapshot: Snapshot, namespace: str | None) -> bool:
    return _by_name(snapshot, namespace)[1]


def staying_users(snapshot: Snapshot, removal: Removal, ref: ObjectRef) -> list[ObjectRef]:
    if ref.key[:2] not in POD_INPUTS or removal.takes(namespace_ref(ref.namespace or "")):
        return []
    found = users(snapshot, ref)
    return [each for each in found if not (removal.takes(each) or each.key in removal.gone_before)]


@derived
def _by_name(snapshot: Snapshot, namespace: str | None) -> tuple[dict[str, list[ObjectRef]], bool]:
    """And whether all could be read."""
    queries = {kind: PodInputs(name, namespace, _PURPOSE) for kind, name in _MAKE_PODS.items()}
    snapshot.need(*queries.values())
    custom = custom_users(snapshot, namespace, _PURPOSE)
    found: dict[str, dict[ObjectRef, None]] = {}
    for kind, query in queries.items():
        for each in snapshot.answer(query).value or ():
            user = _workload_of(snapshot, ObjectRef(*kind, namespace, each.name))
            for name in () if each.finished else each.named:
                found.setdefault(name, {})[user] = None
    for name, those in (custom or {}).items():
        found.setdefault(name, {}).update(dict.fromkeys(those))
    is_whole = custom is not None and snapshot.has(*queries.values())
    return {name: list(those) for name, those in found.items()}, is_whole


def _workload_of(snapshot: Snapshot, ref: ObjectRef) -> ObjectRef:
    entry = by_key(snapshot).get(ref.key)
    owners = owners_of(snapshot, entry) if entry and ref.kind == "Pod" else ()
    return next((ObjectRef(*e.ref.key) for e in owners if e.ref.key[:2] in POD_SETS), ref)
