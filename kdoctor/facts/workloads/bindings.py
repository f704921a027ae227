"""Role bindings, with the role and the service accounts of each."""

from dataclasses import replace

from kdoctor.model.refs import Key
from kdoctor.model.shapes import Entry
from kdoctor.model.snapshot import Snapshot, derived
from kdoctor.resources.rbac import BINDINGS, RBAC_GROUP, Binding, Subject

_AS_A_USER = "system:serviceaccount:"


@derived
def bindings(snapshot: Snapshot, purpose: str) -> list[tuple[Entry, Binding]]:
    return [
        (Entry(resource, each.metadata), each)
        for query in BINDINGS
        if (resource := snapshot.discovery.named(query.resource))
        for each in snapshot.objects(replace(query, optional=purpose))
    ]


def account_in(binding: Binding, subject: Subject) -> str | None:
    """As `namespace/name`, if the subject is a service account."""
    if subject.kind == "ServiceAccount":
        return f"{subject.namespace or binding.metadata.namespace}/{subject.name}"
    if subject.kind == "User" and subject.name.startswith(_AS_A_USER):
        return subject.name.removeprefix(_AS_A_USER).replace(":", "/")
    return None


def accounts_of(binding: Binding) -> list[str]:
    accounts = (account_in(binding, each) for each in binding.subjects)
    return [each for each in accounts if each is not None]


def role_of(binding: Binding) -> Key:
    role = binding.role_ref
    home = binding.metadata.namespace if role.kind == "Role" else None
    return RBAC_GROUP, role.kind, home, role.name
