"""Signs that a finalizer's operator manages something outside the cluster.

They lean towards finding one: a needless `risky` costs a flag, and a wrong `routine` a database.
"""

import re
from collections.abc import Iterable, Iterator
from functools import cache

from kdoctor.analysis.controllers.identity import domain_of, names
from kdoctor.analysis.controllers.names import words_of
from kdoctor.model.queries import Objects
from kdoctor.model.refs import Resource
from kdoctor.model.shapes import Entry
from kdoctor.model.snapshot import Snapshot, derived
from kdoctor.resources.apiservices import API_SERVICES
from kdoctor.resources.crd_schemas import CrdFields, FieldSchema, fields_of
from kdoctor.resources.crds import CRDS, crds_by_name
from kdoctor.resources.field_names import FieldNames

# Each is matched against a field's name as lower-case words: `auth secret ref`.
_FIELDS = {
    "a deletion policy": r"(delet|reclaim|clean ?up|remov|retention|destr|tear ?down|management)\w*"
    r" (policy|policies|protection|mode|strategy|behaviou?r|on|after)|on (delet|remov|finaliz)\w*"
    r"|termination (policy|protection)|(keep|preserve|delete|skip) \w+|retain|purge|destroy|orphan",
    "a credential": r"secret|credential|cred|passw(or)?d|token|kube ?config|login"
    r"|o?auth([nz2]|entication|orization)?|(api|access|private|ssh|license) ?key",
    "a remote id": r"(id|guid|uuid|arn|handle)s?$|external|remote|self link|upstream",
    "an address": r"url|uri|endpoint|host|hostname|address|addr|server|fqdn|dns|domain|ip|cidr|dsn"
    r"|connection|broker|bucket|repo|repository|region|zone|datacenter|database|realm|vault",
    "an account": r"(?<!service )account|project|tenant|subscription|organi[sz]ation|org|user"
    r"|username|provider|cloud|aws|gcp|azure|s3|iam",
}
_NAMES = (
    r"remote|external|cloud|aws|gcp|azure|s3|iam|dns|bucket|database|db|vm|virtual ?machine|infra"
    r"|infrastructure|terraform|(de)?provision\w*|destroy|tear ?down|load ?balancer|lb|ip|ipam|disk"
    r"|volume|snapshot|backup|credential|token|api ?key|revoke|(de|un)register|account|user|repo"
    r"|repository|tunnel|topic|vault|ldap|saas"
)
_MOST_NAMED = 3
_PURPOSE = "whether an operator manages something outside the cluster"


def outside_signs(snapshot: Snapshot, entry: Entry, finalizer: str) -> tuple[str, ...]:
    """Clauses. What could not be looked at counts as a sign too."""
    return _of_the_type(snapshot, entry.resource, finalizer) or _of_the_object(snapshot, entry)


@derived
def _of_the_type(snapshot: Snapshot, resource: Resource, finalizer: str) -> tuple[str, ...]:
    if not snapshot.has(CRDS) or _is_left_out(snapshot, resource):
        return ("the CRDs could not be read",)
    related = [
        crd.name
        for crd in snapshot.objects(CRDS)
        if crd.spec.group == resource.group or names(domain_of(finalizer), crd.spec.group)
    ]
    related.sort(key=lambda name: name != resource.name)
    snapshot.need(*map(_schemas, related))
    in_schemas = next(filter(None, (_in_schemas(snapshot, name) for name in related)), ())
    kind = resource.kind if resource.custom else ""
    in_words = (
        f'the {what} has the word "{word[0]}"'
        for what, name in (("finalizer", finalizer), ("kind", kind))
        if (word := _search(_NAMES, name))
    )
    return (*in_schemas, *in_words)


def _is_left_out(snapshot: Snapshot, resource: Resource) -> bool:
    """By a gateway: a type that no backend serves must have a CRD."""
    if resource.built_in or resource.name in crds_by_name(snapshot):
        return False
    apis = snapshot.objects(API_SERVICES)
    return any(api.spec.group == resource.group and not api.spec.service for api in apis)


@derived
def _in_schemas(snapshot: Snapshot, crd: str) -> tuple[str, ...]:
    if not snapshot.objects(_schemas(crd)):
        return (f"the schema of {crd} could not be read",)
    return _described(f"CRD {crd}", (path for path, _ in _fields(snapshot, crd)))


def _of_the_object(snapshot: Snapshot, entry: Entry) -> tuple[str, ...]:
    resource, meta = entry
    if not _lacks_a_schema(snapshot, resource):
        return ()
    query = FieldNames(resource.name, meta.namespace, _PURPOSE)
    if not snapshot.has(query):
        return ("the object's fields could not be read",)
    return _described("the object", (snapshot.answer(query).value or {}).get(meta.uid, ()))


@derived
def _lacks_a_schema(snapshot: Snapshot, resource: Resource) -> bool:
    if resource.name not in crds_by_name(snapshot):
        return resource.name == "configmaps" or not resource.built_in
    return any(schema.open for _, schema in _fields(snapshot, resource.name))


def _schemas(crd: str) -> Objects[CrdFields]:
    return Objects(CRDS.resource, CrdFields, name=crd, optional=_PURPOSE)


def _fields(snapshot: Snapshot, crd: str) -> Iterator[tuple[str, FieldSchema]]:
    crds = snapshot.objects(_schemas(crd))
    return ((path, schema) for each in crds for _, path, schema in fields_of(each))


def _described(holder: str, paths: Iterable[str]) -> tuple[str, ...]:
    """The fields nearest to the top, which tell the most."""
    signs = {path: sign for path in paths if (sign := _sign(path.rpartition(".")[2]))}
    first = sorted(
        signs, key=lambda path: (path.count("."), list(_FIELDS).index(signs[path]), path)
    )
    fields = ", ".join(f"{path} ({signs[path]})" for path in first[:_MOST_NAMED])
    return (f"{holder} has {fields}",) if fields else ()


@cache
def _sign(name: str) -> str | None:
    return next((sign for sign, pattern in _FIELDS.items() if _search(pattern, name)), None)


def _search(pattern: str, name: str) -> re.Match[str] | None:
    # `URLs` would otherwise split into `UR` and `Ls`.
    words = words_of(re.sub(r"(?<=[A-Z]{2})s(?![a-z])", "", name))
    return re.search(rf"\b(?:{pattern})(?:e?s)?\b", " ".join(words))
