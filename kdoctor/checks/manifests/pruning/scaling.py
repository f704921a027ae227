"""The claims that a StatefulSet deletes when its new manifest ends some of its pods."""

from dataclasses import dataclass, replace
from typing import Any

from kdoctor.checks.manifests.apply.left_out_fields import last_outline
from kdoctor.checks.manifests.input.incoming import applier_of
from kdoctor.checks.manifests.input.outlines import owned_only_by
from kdoctor.checks.manifests.input.placing import Incoming
from kdoctor.facts.deletion.claims import claims_of
from kdoctor.model.json_fields import KeyPath, value_at
from kdoctor.model.operations import Json
from kdoctor.model.queries import SWEEP, Digest
from kdoctor.model.shapes import Entry
from kdoctor.model.snapshot import Snapshot
from kdoctor.resources.sweep import existing
from kdoctor.resources.volumes import SCALED_SETS, ScaledSet

_REPLICAS, _START = ("spec", "replicas"), ("spec", "ordinals", "start")
_POLICY = ("spec", "persistentVolumeClaimRetentionPolicy", "whenScaled")
_DEFAULTS: dict[KeyPath, Any] = {_REPLICAS: 1, _START: 0, _POLICY: "Retain"}


@dataclass(frozen=True)
class _SoleFields(Digest):
    """Of one object, the outline of what no other manager has set."""

    manager: str
    answer_type = Json

    def of(self, objects: list[Json]) -> Json:
        named = (each for each in objects if each["metadata"]["name"] == self.only)
        return next((owned_only_by(self.manager, each) for each in named), {})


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


def _fields(own: ScaledSet) -> dict[KeyPath, Any]:
    policy = own.spec.persistent_volume_claim_retention_policy.when_scaled
    return {_REPLICAS: own.spec.replicas, _START: own.spec.ordinals.start, _POLICY: policy}


def _ordinals(fields: dict[KeyPath, Any]) -> range:
    start = fields[_START] or 0
    return range(start, start + (fields[_REPLICAS] or 0))


def _afterwards(snapshot: Snapshot, item: Incoming, path: KeyPath, given: Any, live: Any) -> Any:
    """What a manifest leaves out goes back to its default, if the tool had set it."""
    applier = applier_of(snapshot, item)
    if any(path[: len(each)] == each for each in applier.ignored):
        return live
    if given is not None or live in (None, _DEFAULTS[path]):
        return live if given is None else given
    if applier.replaces:
        return _DEFAULTS[path]
    return live if value_at(_set_by_its_tool(snapshot, item), path) is None else _DEFAULTS[path]


def _set_by_its_tool(snapshot: Snapshot, item: Incoming) -> Json | None:
    applier, ref = applier_of(snapshot, item), item.ref
    if not applier.server_side:
        return last_outline(snapshot, item)
    purpose = SCALED_SETS.optional
    query = _SoleFields(item.resource_name, ref.namespace, purpose, applier.manager, only=ref.name)
    own: Json | None = snapshot.answer(query).value
    return own
