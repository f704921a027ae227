"""Role bindings, with the role and the service accounts of each."""

from dataclasses import replace

from kdoctor.model.refs import Key
from kdoctor.model.shapes import Entry
from kdoctor.model.snapshot import Snapshot, derived
from kdoctor.resources.rbac import BINDINGS, Binding

_AS_A_USER = "system:serviceaccount:"


@derived
def bindings(snapshot: Snapshot, purpose: str) -> list[tuple[Entry, Binding]]:
    queries = [
        (replace(q, optional=purpose), snapshot.discovery.named(q.resource)) for q in BINDINGS
    ]
    return [
        (Entry(resource, each.metadata), each)
        for query, resource in queries
        if resource
        for each in snapshot.objects(query)
    ]


def accounts_of(binding: Binding) -> list[str]:
    accounts = []
    for each in binding.subjects:
        if each.kind == "ServiceAccount":
            accounts.append(f"{each.namespace or binding.metadata.namespace}/{each.name}")
        elif each.kind == "User" and each.name.startswith(_AS_A_USER):
            accounts.append(each.name.removeprefix(_AS_A_USER).replace(":", "/"))
    return accounts


def role_of(binding: Binding) -> Key:
    role = binding.role_ref
    return (
        "rbac.authorization.k8s.io",
        role.kind,
        binding.metadata.namespace if role.kind == "Role" else None,
        role.name,
    )
