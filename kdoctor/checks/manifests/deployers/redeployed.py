"""The HelmReleases, Applications and their like whose output the `-f` manifests change."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

from kdoctor.checks.manifests.deployers.differences import (
    Differences,
    Reader,
    data_leaves,
    differences,
    spec_leaves,
)
from kdoctor.checks.manifests.deployers.kinds import (
    Address,
    DeployerKind,
    Use,
    deployer_kind,
    deployer_kinds,
)
from kdoctor.checks.manifests.input.incoming import incoming
from kdoctor.checks.manifests.input.pairing import default_home
from kdoctor.checks.manifests.input.placing import Incoming, live_metadata, live_query
from kdoctor.checks.manifests.input.replaced import old_manifests, replacing
from kdoctor.checks.manifests.pruning.dropped import dropped
from kdoctor.model.grouping import by_first, grouped, reach
from kdoctor.model.operations import Json
from kdoctor.model.queries import Digest, Objects
from kdoctor.model.refs import Key
from kdoctor.model.snapshot import Snapshot, all_of, derived, paired, where
from kdoctor.model.words import some
from kdoctor.resources.crd_schemas import Schema, WholeCrd
from kdoctor.resources.crds import CRDS

_HOLD_VALUES = (("", "ConfigMap"), ("", "Secret"))
_NEW = ["*"]  # in place of the fields that differ
_UNKNOWN = ["?"]  # a snapshot holds neither specs nor values
_MAY_CHANGE = "may change (a snapshot cannot tell, but the old manifests in --replaces can)"
_CANNOT_BE_HELPED = (None, "forbidden", "offline", "excluded")


class Deployer(NamedTuple):
    kind: DeployerKind
    address: Address
    uses: list[Use]
    item: Incoming | None = None  # None: it is only in the cluster


class Redeployed(NamedTuple):
    deployer: Deployer  # a mere source, if nothing is known to use it
    why: str
    is_new: bool = False


@dataclass(frozen=True)
class _Uses(Digest):
    """For each live object of a kind, its namespace, its name and what it refers to."""

    kind: DeployerKind = field(compare=False)
    answer_type = list[tuple[str, str, list[Use]]]

    def of(self, objects: list[Json]) -> list[tuple[str, str, list[Use]]]:
        return [
            (home, each["metadata"]["name"], self.kind.uses_of(each, home))
            for each in objects
            for home in [each["metadata"].get("namespace", "")]
        ]


@derived
def redeployed(snapshot: Snapshot) -> list[Redeployed]:
    found: dict[tuple[str, Address], Redeployed] = {}
    for each in all_of([_by_their_fields(snapshot), _by_their_values(snapshot)]):
        found.setdefault((each.deployer.kind.group, each.deployer.address), each)
    return list(found.values())


@derived
def given_deployers(snapshot: Snapshot) -> list[Deployer]:
    return [
        Deployer(kind, address, kind.uses_of(item.manifest.body, address.namespace), item)
        for item in incoming(snapshot)
        if (kind := deployer_kind(item.ref.group, item.ref.kind)) and not item.manifest.draft
        if not is_followed(snapshot, kind)
        for address in [address_of(snapshot, item.ref.key)]
    ]


def uncompared(snapshot: Snapshot) -> Iterator[Incoming]:
    """Deployers and their values, of which it is not known whether they change."""
    items = [*(each.item for each in given_deployers(snapshot)), *_values(snapshot)]
    return (item for item in items if item and _changed_fields(snapshot, item) is None)


def is_followed(snapshot: Snapshot, kind: DeployerKind) -> bool:
    """Whether `preflight gitops` has found out for itself what changes with this kind."""
    names = f"{kind.group}/{kind.kind}", f"{kind.group}/*"
    return not snapshot.options.change.followed.isdisjoint(names)


def address_of(snapshot: Snapshot, key: Key) -> Address:
    return Address(key[1], key[2] or default_home(snapshot), key[3])


def _by_their_fields(snapshot: Snapshot) -> Iterator[Redeployed]:
    changed = paired(
        lambda e: _changed_fields(snapshot, e.item) if e.item else None, given_deployers(snapshot)
    )
    for each, fields in sorted(changed, key=lambda pair: not pair[0].kind.render):
        how = "is new" if fields is _NEW else f"changes in {some(fields)}"
        if fields is _UNKNOWN:
            how = _MAY_CHANGE
        users = [] if each.kind.render else _deploying(snapshot, each.address)
        yield from (Redeployed(user, f"its source {each.address} {how}") for user in users)
        if not users:
            yield Redeployed(each, f"it {how}", fields is _NEW)


def _by_their_values(snapshot: Snapshot) -> Iterator[Redeployed]:
    changes = [
        (item.ref.key, fields, _MAY_CHANGE if fields is _UNKNOWN else "change")
        for item, fields in paired(partial(_changed_fields, snapshot), _values(snapshot))
    ]
    whole = (each for each in replacing(snapshot) if each.is_whole)
    gone = (
        key
        for part in whole
        for key in sorted(dropped(snapshot, part).deleted, key=str)
        if key[:2] in _HOLD_VALUES and key not in dropped(snapshot, part).moved
    )
    for key, changed, verb in (*changes, *((key, _NEW, "are deleted") for key in gone)):
        address = address_of(snapshot, key)
        keys = {each.partition(".")[2] for each in changed}
        for user, use in _users(snapshot, address.namespace).get(address, ()):
            if changed in (_NEW, _UNKNOWN) or not use.key or use.key in keys:
                deploying = [user] if user.kind.render else _deploying(snapshot, user.address)
                for each in deploying or [user]:
                    yield Redeployed(each, f"its values in {address} {verb}")


@derived
def _values(snapshot: Snapshot) -> list[Incoming]:
    """The ConfigMaps and Secrets among the manifests that a deployer reads."""

    def is_used(item: Incoming) -> bool:
        address = address_of(snapshot, item.ref.key)
        return address in _users(snapshot, address.namespace)

    items = (each for each in incoming(snapshot) if each.ref.key[:2] in _HOLD_VALUES)
    return where(is_used, (each for each in items if not each.manifest.draft))


def _deploying(snapshot: Snapshot, source: Address) -> list[Deployer]:
    """Those that deploy from it, be it by way of another source."""
    users = _users(snapshot, None)
    sources = reach(
        [source], lambda at: (u.address for u, _ in users.get(at, ()) if not u.kind.render)
    )
    return [user for each in sources for user, _ in users.get(each, ()) if user.kind.render]


@derived
def _users(snapshot: Snapshot, namespace: str | None) -> dict[Address, list[tuple[Deployer, Use]]]:
    """By what they use. Of the live ones, only those in the namespace, if there is one."""
    queries = [
        _Uses(resource.name, namespace, "what deploys from the manifests' sources and values", kind)
        for kind in deployer_kinds().values()
        if not is_followed(snapshot, kind)
        if kind.uses and (resource := snapshot.discovery.of_kind(kind.group, kind.kind))
    ]
    snapshot.need(*queries)
    live = [
        Deployer(query.kind, Address(query.kind.kind, home, name), uses)
        for query in queries
        for home, name, uses in _answer(snapshot, query) or ()
    ]
    latest = {(each.kind.group, each.address): each for each in (*live, *given_deployers(snapshot))}
    return by_first((use.of, (each, use)) for each in latest.values() for use in each.uses)


def _changed_fields(snapshot: Snapshot, item: Incoming) -> list[str] | None:
    """None if there is nothing to compare it with."""
    change, is_saved = snapshot.options.change, False
    if not change.offline:
        query = live_query(snapshot, item)
        if query and not live_metadata(snapshot, item):
            return _NEW if snapshot.has(query) else None
        if query is None:  # its CRD comes with it, or that is an error of its own
            return _NEW if item.brings_its_api else None
        digest = _differences(snapshot, query.resource, item)
        by_name, is_saved = _answer(snapshot, digest), snapshot.answer(digest).reason == "offline"
        if by_name is not None and not item.is_encrypted:
            return list(by_name[item.ref.name]) if item.ref.name in by_name else _NEW
    old = _old_bodies(snapshot).get((item.ref.group, address_of(snapshot, item.ref.key)))
    if old is None and is_saved:
        return _UNKNOWN
    if old is None:
        return _NEW if change.offline and _old_bodies(snapshot) else None
    return differences(_reader(snapshot, item), old, item.manifest.body)


@derived
def _old_bodies(snapshot: Snapshot) -> dict[tuple[str, Address], Json]:
    old = old_manifests(snapshot)
    return {
        (each.ref.group, address_of(snapshot, each.ref.key)): each.manifest.body for each in old
    }


def _differences(snapshot: Snapshot, resource: str, item: Incoming) -> Differences:
    """Values are read one by one, since few of a namespace's Secrets are of any concern."""
    ref, purpose = item.ref, "whether the manifests change what is deployed"
    is_values = ref.key[:2] in _HOLD_VALUES
    bodies = {ref.name: item.manifest.body} if is_values else _bodies(snapshot)[ref.key[:3]]
    only = ref.name if is_values else ""
    return Differences(resource, ref.namespace, purpose, bodies, _reader(snapshot, item), only=only)


@derived
def _bodies(snapshot: Snapshot) -> dict[tuple[str, str, str | None], dict[str, Json]]:
    alike = grouped(incoming(snapshot), lambda each: each.ref.key[:3])
    return {key: {e.ref.name: e.manifest.body for e in those} for key, those in alike.items()}


def _reader(snapshot: Snapshot, item: Incoming) -> Reader:
    kind = deployer_kind(item.ref.group, item.ref.kind)
    if kind is None:
        return data_leaves
    namespace = address_of(snapshot, item.ref.key).namespace
    return partial(spec_leaves, kind, _live_schema(snapshot, item), namespace)


def _live_schema(snapshot: Snapshot, item: Incoming) -> Schema | None:
    if not (item.resource and snapshot.has(CRDS)):
        return None
    query = Objects(CRDS.resource, WholeCrd, name=item.resource.name, optional="a CRD's defaults")
    versions = (each.versions.get(item.manifest.version) for each in snapshot.objects(query))
    return next((each.schema.root for each in versions if each), None)


def _answer(snapshot: Snapshot, query: Digest) -> Any:
    """A read that is merely not allowed is untested. One that fails makes the run incomplete."""
    if snapshot.answer(query).reason not in _CANNOT_BE_HELPED:
        query = replace(query, optional="")
    return snapshot.answer(query).value
