"""Who may update what, according to RBAC."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from msgspec import Struct

from kdoctor.facts.workloads.bindings import account_in, role_of
from kdoctor.model.refs import Key, Resource
from kdoctor.model.snapshot import Snapshot, derived
from kdoctor.resources.rbac import BINDINGS, RBAC_GROUP, ROLES, Binding, PolicyRule, Role, Subject

_ACCOUNT = "system:serviceaccount"
_WRITING = frozenset(["*", "update", "patch"])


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
    def is_a_controllers(self) -> bool:
        """People edit objects; only controllers are given their status or finalizers by name."""
        return any(name.endswith(("/status", "/finalizers")) for name in self.rule.resources)

    @property
    def is_for_people(self) -> bool:
        """Operators add their types to these roles, which CI systems hold too."""
        return self.role in ("ClusterRole admin", "ClusterRole edit")


def of_account(
    snapshot: Snapshot, namespace: str | None, name: str, verbs: frozenset[str] = _WRITING
) -> list[Grant]:
    everyone = by_subject(snapshot, verbs)
    groups = (f"Group {_ACCOUNT}s", f"Group {_ACCOUNT}s:{namespace}", "Group system:authenticated")
    return [
        grant
        for subject in (f"ServiceAccount {namespace}/{name}", *groups)
        for grant in everyone.get(subject, ())
    ]


def of_accounts(snapshot: Snapshot) -> Iterator[tuple[str, list[Grant]]]:
    """Each service account that a binding names, as `namespace/name`."""
    for subject, grants in by_subject(snapshot, _WRITING).items():
        if subject.startswith("ServiceAccount "):
            yield subject.partition(" ")[2], grants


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
def by_subject(snapshot: Snapshot, verbs: frozenset[str]) -> dict[str, list[Grant]]:
    """Keys read `ServiceAccount ops/operator`, `User ada` or `Group admins`."""
    # Only a verdict cannot do without RBAC.
    purpose = "" if verbs == _WRITING else "which types workloads may watch"
    roles = {
        (role.metadata.namespace, role.name): _grants(role, verbs)
        for query in ROLES
        for role in snapshot.objects(replace(query, optional=purpose))
        # What `kdoctor rbac --fix` prints may name every type, and is no controller's role.
        if role.name != "kdoctor"
    }
    grants: dict[str, list[Grant]] = defaultdict(list)
    queries = (replace(query, optional=purpose) for query in BINDINGS)
    for binding in (each for query in queries for each in snapshot.objects(query)):
        home, role_key = binding.metadata.namespace, role_of(binding)
        role = roles.get(role_key[2:])
        own_key = RBAC_GROUP, "RoleBinding" if home else "ClusterRoleBinding", home, binding.name
        sources = role_key, own_key
        for subject in binding.subjects:
            grants[_spelled(binding, subject)] += (
                Grant(grant.role, grant.rule, home, sources) for grant in role or ()
            )
    return dict(grants)


def _grants(role: Role, verbs: frozenset[str]) -> list[Grant]:
    name = str(role.ref("", "Role" if role.metadata.namespace else "ClusterRole"))
    return [Grant(name, rule) for rule in role.rules or () if verbs.intersection(rule.verbs)]


def _spelled(binding: Binding, subject: Subject) -> str:
    account = account_in(binding, subject)
    return f"{subject.kind} {subject.name}" if account is None else f"ServiceAccount {account}"
