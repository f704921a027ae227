"""The claims that a StatefulSet deletes when its new manifest ends some of its pods."""

from dataclasses import replace
from typing import Any

from kdoctor.checks.manifests.apply.left_out_fields import last_outline
from kdoctor.checks.manifests.input.incoming import applier_of
from kdoctor.checks.manifests.input.outlines import owned_only_by
from kdoctor.checks.manifests.input.placing import Incoming
from kdoctor.facts.deletion.claims import claims_of
from kdoctor.model.operations import Json
from kdoctor.model.queries import SWEEP, Digest
from kdoctor.model.shapes import Entry
from kdoctor.model.snapshot import Snapshot
from kdoctor.resources.sweep import existing
from kdoctor.resources.volumes import SCALED_SETS, ScaledSet

_REPLICAS, _START = ("spec", "replicas"), ("spec", "ordinals", "start")
_POLICY = ("spec", "persistentVolumeClaimRetentionPolicy", "whenScaled")
_DEFAULTS: dict[tuple[str, ...], Any] = {_REPLICAS: 1, _START: 0, _POLICY: "Retain"}


class _SoleFields(Digest):
    """By the object's name and then by manager, the outline of what no other manager has set."""

    answer_type = dict[str, dict[str, Json]]

    @property
    def key(self) -> str:
        return f"sole-fields|{self.resource}|{self.namespace}|{self.only}"

    def of(self, objects: list[Json]) -> dict[str, dict[str, Json]]:
        return {
            obj["metadata"]["name"]: {
                each["manager"]: owned_only_by(each["manager"], obj)
                for each in obj["metadata"].get("managedFields") or ()
            }
            for obj in objects
        }


def spare_claims(snapshot: Snapshot, item: Incoming) -> list[Entry]:
    if not (
        item.resource_name == SCALED_SETS.resource and (new := item.manifest.shaped(ScaledSet))
    ):
        return []
    sets = snapshot.objects(replace(SCALED_SETS, namespace=item.ref.namespace))
    if not (live := next((each for each in sets if each.name == item.ref.name), None)):
        return []
    given, now = _fields(new), _fields(live)
    if "Delete" not in (given[_POLICY], now[_POLICY]):
        return []
    then = {path: _afterwards(snapshot, item, path, given[path], now[path]) for path in _DEFAULTS}
    old, staying = _ordinals(now), _ordinals(then)
    if then[_POLICY] != "Delete" or not old or (old[0] in staying and old[-1] in staying):
        return []
    snapshot.need(SWEEP)
    claims = (e for own in existing(snapshot, [item.ref.key]) for e in claims_of(snapshot, own))
    numbered = ((int(each.metadata.name.rpartition("-")[2]), each) for each in claims)
    return [each for number, each in numbered if number in old and number not in staying]


def _fields(own: ScaledSet) -> dict[tuple[str, ...], Any]:
    policy = own.spec.persistent_volume_claim_retention_policy.when_scaled
    return {_REPLICAS: own.spec.replicas, _START: own.spec.ordinals.start, _POLICY: policy}


def _ordinals(fields: dict[tuple[str, ...], Any]) -> range:
    start = fields[_START] or 0
    return range(start, start + (fields[_REPLICAS] or 0))


def _afterwards(
    snapshot: Snapshot, item: Incoming, path: tuple[str, ...], given: Any, live: Any
) -> Any:
    """What a manifest leaves out goes back to its default, if the tool had set it."""
    applier = applier_of(snapshot, item)
    if any(path[: len(each)] == each for each in applier.ignored):
        return live
    if given is not None or live in (None, _DEFAULTS[path]):
        return live if given is None else given
    if applier.replaces:
        return _DEFAULTS[path]
    own: Json | None = _set_by_its_tool(snapshot, item)
    for step in path:
        own = own.get(step) if own is not None else None
    return live if own is None else _DEFAULTS[path]


def _set_by_its_tool(snapshot: Snapshot, item: Incoming) -> Json:
    applier, name = applier_of(snapshot, item), item.ref.name
    if not applier.server_side:
        return last_outline(snapshot, item)
    query = _SoleFields(item.resource_name, item.ref.namespace, SCALED_SETS.optional, only=name)
    by_manager: dict[str, Json] = (snapshot.answer(query).value or {}).get(name, {})
    return by_manager.get(applier.manager, {})
