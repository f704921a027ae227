"""Who may update what, according to RBAC."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from typing import Any

from msgspec import Struct

from kdoctor.facts.objects.names import words_of
from kdoctor.facts.workloads.bindings import account_in, accounts_of, bindings, role_of
from kdoctor.model.queries import Objects
from kdoctor.model.refs import Key, ObjectRef, Resource
from kdoctor.model.shapes import Metadata
from kdoctor.model.snapshot import Snapshot, derived
from kdoctor.resources.rbac import BINDINGS, RBAC_GROUP, ROLES, Binding, PolicyRule, Role, Subject

_ACCOUNT = "system:serviceaccount"
_ALL = (f"Group {_ACCOUNT}s", "Group system:authenticated")
_IN_NAMESPACE = f"Group {_ACCOUNT}s:"
_WRITING = frozenset(["*", "update", "patch"])
_ANY: frozenset[str] = frozenset()
_PEOPLE = {"admin", "edit", "editor", "view", "viewer", "user", "readonly"}
PURPOSE = "which rights workloads have"


class Grant(Struct, frozen=True, gc=False):
    """A rule that allows update or patch, unless other verbs were asked for."""

    role: str
    rule: PolicyRule
    namespace: str | None = None  # of the RoleBinding
    sources: tuple[Key, ...] = ()  # its role and its binding

    def allows(self, resource: Resource, subresource: str | None = None) -> bool:
        """By default, rights on the object, on its status or on its finalizers will do."""
        groups = self.rule.api_groups
        parts = ("", "status", "finalizers") if subresource is None else (subresource,)
        return ("*" in groups or resource.group in groups) and any(
            plural in ("*", resource.plural)
            and (part in (*parts, "*") or (plural, part) == ("*", ""))
            for plural, _, part in (name.partition("/") for name in self.rule.resources)
        )

    @property
    def writes(self) -> bool:
        return not _WRITING.isdisjoint(self.rule.verbs)

    @property
    def is_a_controllers(self) -> bool:
        """People edit objects; only controllers are given their status or finalizers by name."""
        return any(name.endswith(("/status", "/finalizers")) for name in self.rule.resources)

    @property
    def is_for_people(self) -> bool:
        """Operators add their types to these roles, which CI systems hold too."""
        return self.role in ("ClusterRole admin", "ClusterRole edit")

    @property
    def is_for_viewers(self) -> bool:
        return self.is_for_people or self.role == "ClusterRole view"


def is_built_in(meta: Metadata) -> bool:
    """Of a role or a binding: whether the API server makes it."""
    return "kubernetes.io/bootstrapping" in meta.labels


def is_for_people(role: Role) -> bool:
    """Kubernetes' own roles, those that are added to others, and those that charts offer."""
    is_marked = is_built_in(role.metadata) or any(
        "aggregate-to-" in key for key in role.metadata.labels
    )
    return is_marked or not _PEOPLE.isdisjoint(words_of(role.name))


@derived
def roles(snapshot: Snapshot) -> list[tuple[ObjectRef, Role]]:
    found = (each for query in ROLES for each in snapshot.objects(replace(query, optional=PURPOSE)))
    return [
        (e.ref(RBAC_GROUP, "Role" if e.metadata.namespace else "ClusterRole"), e) for e in found
    ]


@derived
def lost_roles(snapshot: Snapshot) -> list[tuple[str, ObjectRef]]:
    """Service accounts, each with a role that it is bound to and that does not exist."""
    existing = {ref.key for ref, _ in roles(snapshot)}
    return [
        (account, ObjectRef(*role_of(binding)))
        for _, binding in (bindings(snapshot, PURPOSE) if are_known(snapshot) else ())
        if role_of(binding) not in existing
        for account in accounts_of(binding)
    ]


@derived
def bound_roles(snapshot: Snapshot) -> set[Key]:
    return {role_of(binding) for _, binding in bindings(snapshot, PURPOSE)}


@derived
def unbound_roles(snapshot: Snapshot) -> list[tuple[ObjectRef, Role]]:
    bound = bound_roles(snapshot)
    known = roles(snapshot) if are_known(snapshot) else ()
    return [(ref, role) for ref, role in known if ref.key not in bound]


def of_all_accounts(snapshot: Snapshot) -> Iterator[list[Grant]]:
    """Their `own_rights`."""
    everyone = by_subject(snapshot, _ANY, False).items()
    return (rights for subject, rights in everyone if subject.startswith("ServiceAccount "))


@cache
def inputs() -> tuple[Objects[Any], ...]:
    """For those who can do without."""
    return tuple(replace(query, optional=PURPOSE) for query in (*ROLES, *BINDINGS))


def are_known(snapshot: Snapshot) -> bool:
    return snapshot.has(*inputs())


def held_by(snapshot: Snapshot, account: str, with_its_groups: bool = False) -> list[Grant]:
    """All the rules of the service account `namespace/name`, whatever their verbs."""
    snapshot.need(*inputs())
    namespace, _, name = account.partition("/")
    if with_its_groups:
        return of_account(snapshot, namespace, name, _ANY)
    return by_subject(snapshot, _ANY).get(f"ServiceAccount {account}", [])


def own_rights(snapshot: Snapshot, account: str) -> list[Grant]:
    """Without the roles that are made for people, to which every operator adds its types."""
    return by_subject(snapshot, _ANY, False).get(f"ServiceAccount {account}", [])


def of_account(
    snapshot: Snapshot, namespace: str | None, name: str, verbs: frozenset[str] = _WRITING
) -> list[Grant]:
    everyone = by_subject(snapshot, verbs)
    return [
        grant
        for subject in (f"ServiceAccount {namespace}/{name}", _IN_NAMESPACE + str(namespace), *_ALL)
        for grant in everyone.get(subject, ())
    ]


def of_accounts(snapshot: Snapshot) -> Iterator[tuple[str, list[Grant]]]:
    """Each service account that a binding names, as `namespace/name`."""
    for subject, grants in by_subject(snapshot, _WRITING).items():
        if subject.startswith("ServiceAccount "):
            yield subject.partition(" ")[2], grants


@derived
def of_pods(snapshot: Snapshot) -> list[tuple[str | None, Grant]]:
    """Each with a namespace whose pods may hold it, which is None if all pods do."""
    found: list[tuple[str | None, Grant]] = []
    for subject, grants in by_subject(snapshot, _WRITING).items():
        home = subject.removeprefix("ServiceAccount ").removeprefix(_IN_NAMESPACE)
        if subject in _ALL or home != subject:
            found += ((None if subject in _ALL else home.partition("/")[0], e) for e in grants)
    return found


@derived
def of_outside_controllers(snapshot: Snapshot) -> list[tuple[str, Grant]]:
    """A controller's rights, held by users and groups, behind which no workload can be found."""
    return [
        (subject, grant)
        for subject, grants in by_subject(snapshot, _WRITING).items()
        if not subject.startswith(("ServiceAccount ", f"Group {_ACCOUNT}s"))
        for grant in grants
        if grant.is_a_controllers
    ]


@derived
def by_subject(
    snapshot: Snapshot, verbs: frozenset[str], with_viewers: bool = True
) -> dict[str, list[Grant]]:
    """Keys read `ServiceAccount ops/operator`, `User ada` or `Group admins`."""
    # Only a verdict cannot do without RBAC.
    purpose = "" if verbs == _WRITING else PURPOSE
    snapshot.need(*inputs() if purpose else ())
    by_name = {
        (role.metadata.namespace, role.name): [
            each for each in _grants(role, verbs) if with_viewers or not each.is_for_viewers
        ]
        for query in ROLES
        for role in snapshot.objects(replace(query, optional=purpose))
        # What `kdoctor rbac --fix` prints may name every type, and is no controller's role.
        if role.name != "kdoctor"
    }
    grants: dict[str, list[Grant]] = defaultdict(list)
    queries = (replace(query, optional=purpose) for query in BINDINGS)
    for binding in (each for query in queries for each in snapshot.objects(query)):
        home, role_key = binding.metadata.namespace, role_of(binding)
        role = by_name.get(role_key[2:])
        own_key = RBAC_GROUP, "RoleBinding" if home else "ClusterRoleBinding", home, binding.name
        sources = role_key, own_key
        for subject in binding.subjects:
            grants[_spelled(binding, subject)] += (
                Grant(grant.role, grant.rule, home, sources) for grant in role or ()
            )
    return dict(grants)


def _grants(role: Role, verbs: frozenset[str]) -> list[Grant]:
    name = str(role.ref("", "Role" if role.metadata.namespace else "ClusterRole"))
    rules = (each for each in role.rules or () if not verbs or verbs.intersection(each.verbs))
    return [Grant(name, rule) for rule in rules]


def _spelled(binding: Binding, subject: Subject) -> str:
    account = account_in(binding, subject)
    return f"{subject.kind} {subject.name}" if account is None else f"ServiceAccount {account}"
