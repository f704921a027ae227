"""Whether RBAC denies what a log says that it denied, and what would allow it.

RBAC can confirm that a right is lacking, but not that it was asked for: a log quotes its users'
input. So no command grants a right that would be worth such a trick.
"""

import json
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from kdoctor.facts.objects.names import phrases, stems_of
from kdoctor.facts.workloads import grants
from kdoctor.facts.workloads.bindings import bindings
from kdoctor.facts.workloads.missing_inputs import is_absent
from kdoctor.model.cause import Cause
from kdoctor.model.findings import Advice
from kdoctor.model.grouping import grouped
from kdoctor.model.logs.claims import Denied, Unserved
from kdoctor.model.operations import Json
from kdoctor.model.refs import BUILT_IN_GROUPS, ObjectRef
from kdoctor.model.snapshot import Snapshot
from kdoctor.model.words import some
from kdoctor.resources.rbac import PolicyRule, Role

# An informer needs all three, and its log tells of one at a time.
_READING = ("get", "list", "watch")
_ELECTING = ("get", "create", "update")  # so does a leader election
_WRITING = ("create", "update", "patch", "delete", "deletecollection")
_MOST_RULES = 4


def made_by(snapshot: Snapshot, account: str, claim: Denied) -> Denied | None:
    """The denial in full, if a workload with this account can have met with it."""
    held = grants.held_by(snapshot, account, with_its_groups=True)
    if not claim.account:  # it watches where it may list
        listing = (each for each in held if _covers(each.rule, replace(claim, verb="list")))
        homes = sorted({each.namespace or "" for each in listing})
        return replace(claim, account=account, namespace=homes[0] or None) if homes else None
    acting = Denied(account, "impersonate", "serviceaccounts", name=claim.account.split("/")[1])
    may_impersonate = any(_covers(each.rule, acting) for each in held)
    return claim if claim.account == account or may_impersonate else None


def behind_a_timeout(snapshot: Snapshot, account: str, waited_for: Unserved) -> Denied | None:
    """An informer that may not list its type often logs only that its cache did not sync."""
    if waited_for.group or not grants.are_known(snapshot):
        return None
    held = grants.held_by(snapshot, account, with_its_groups=True)
    homes = {each.namespace for each in held if "watch" in each.rule.verbs}
    home = None if None in homes else min(filter(None, homes), default=None)
    alike = [
        Denied(account, "list", each.plural, each.group, home)
        for each in snapshot.discovery.resources
        if each.kind == waited_for.name and waited_for.version in each.versions
    ]
    may_list = any(_covers(each.rule, claim) for each in held for claim in alike)
    return alike[0] if homes and len(alike) == 1 and not may_list else None


def is_denied(snapshot: Snapshot, claim: Denied) -> bool:
    """Where RBAC cannot be read, the server's word in the log stands."""
    return not any(
        each.namespace in (None, claim.namespace) and _covers(each.rule, claim)
        for each in grants.held_by(snapshot, claim.account, with_its_groups=True)
    )


def _covers(rule: PolicyRule, claim: Denied) -> bool:
    part = claim.resource.partition("/")[2]
    return (
        not {"*", claim.verb}.isdisjoint(rule.verbs)
        and not {"*", claim.group}.isdisjoint(rule.api_groups)
        and not {"*", claim.resource, f"*/{part}"}.isdisjoint(rule.resources)
        and (not rule.resource_names or claim.name in rule.resource_names)
    )


def cause_of(
    snapshot: Snapshot, denied: Sequence[Denied], is_its_own: bool
) -> tuple[Cause, list[Json]]:
    """For the denials to one service account, its own or a tenant's; and the rules needed."""
    account, first = denied[0].account, denied[0]
    types = dict.fromkeys(each.type for each in denied if each.verb == first.verb)
    where = f" in {first.namespace}" if first.namespace else ""
    says = f"may not {first.verb} {some(types, 2)}{where}"
    by_type = grouped(denied, lambda each: (each.type, each.namespace))
    rules = [_rule(each) for each in by_type.values()]
    confirmed = f"no role lets ServiceAccount {account} do so"
    if not grants.are_known(snapshot):
        confirmed = f"RBAC could not be read, so ServiceAccount {account} may have the right by now"
    elif is_its_own and (role := next(_unbound_roles(snapshot, denied), None)):
        says += f", as its service account is not bound to {role}"
        return Cause(says, (_bind(snapshot, role, denied),), evidence=(confirmed,)), rules
    elif lost := next((role for who, role in grants.lost_roles(snapshot) if who == account), None):
        restore = Advice(f"Apply {lost} again, from the controller's chart or manifests")
        return Cause(f"{says}, as its {lost} is gone", (restore,), evidence=(confirmed,)), rules
    if first.namespace and is_absent(snapshot, ObjectRef("", "Namespace", None, first.namespace)):
        correct = Advice(f"Correct the setting that names {first.namespace}, or create it again")
        return Cause(f"{says}, a namespace that does not exist", (correct,)), rules
    needed = [f"it needs the rule {json.dumps(each)}" for each in rules[:_MOST_RULES]]
    advice = (
        _grant(snapshot, each) if is_its_own and _are_modest(snapshot, each) else _look_first(first)
        for each in list(by_type.values())[:_MOST_RULES]
    )
    return Cause(says, tuple(dict.fromkeys(advice)), evidence=(confirmed, *needed)), rules


def _are_modest(snapshot: Snapshot, denied: Sequence[Denied]) -> bool:
    """To read anything but Secrets, or to write Leases and the custom types of its own groups."""
    first, verbs = denied[0], {each.verb for each in denied}
    plural, _, part = first.resource.partition("/")
    if plural == "secrets" or part not in ("", "status", "finalizers", "scale"):
        return False
    writing = (each for each in grants.own_rights(snapshot, first.account) if each.writes)
    own_groups = {group for each in writing for group in each.rule.api_groups} - BUILT_IN_GROUPS
    may_write = first.group in own_groups or _is_its_lease(first)
    return verbs <= {*_READING, *(_WRITING if may_write else ())}


def _is_its_lease(claim: Denied) -> bool:
    return claim.resource == "leases" and claim.account.startswith(f"{claim.namespace}/")


def _look_first(claim: Denied) -> Advice:
    return Advice(
        f"Compare the roles of ServiceAccount {claim.account} with its chart or manifests, and "
        "restore what is missing there. Grant no more than that, since a log may quote anyone"
    )


def _verbs(denied: Sequence[Denied]) -> list[str]:
    verbs = [each.verb for each in denied]
    if _is_its_lease(denied[0]):
        verbs = [*_ELECTING, *verbs]
    informs = "list" in verbs or "watch" in verbs
    return list(dict.fromkeys([*(_READING if informs else ()), *verbs]))


def _rule(denied: Sequence[Denied]) -> Json:
    first = denied[0]
    return {"apiGroups": [first.group], "resources": [first.resource], "verbs": _verbs(denied)}


def _unbound_roles(snapshot: Snapshot, denied: Sequence[Denied]) -> Iterator[ObjectRef]:
    """Those that allow it all, and seem made for this account. The likeliest comes first."""
    home, _, name = denied[0].account.partition("/")
    own_words = stems_of([name, home]) | stems_of(name.split("-"))

    held = [each.rule for each in grants.held_by(snapshot, denied[0].account)]
    has_custom_rights = any(set(each.api_groups) - BUILT_IN_GROUPS for each in held)
    has_lost_them = not has_custom_rights and any(e.group not in BUILT_IN_GROUPS for e in denied)
    # With other rights of the same sort, it has its role, and that role lacks a rule.
    has_its_role = all(any(_is_akin(rule, each) for rule in held) for each in denied)

    def fits(ref: ObjectRef, role: Role) -> bool:
        rules = role.rules or ()
        in_reach = all(ref.namespace in (None, each.namespace) for each in denied)
        if not (in_reach and all(any(_covers(e, claim) for e in rules) for claim in denied)):
            return False
        if grants.is_built_in(role.metadata):
            return False
        if ref.name == name:
            return True
        if any("*" in each.api_groups for each in rules) or grants.is_for_people(role):
            return False
        is_related = has_lost_them or not own_words.isdisjoint(phrases(ref.name))
        return ref.name.startswith(f"{name}-") or (is_related and not has_its_role)

    fitting = [(ref, role) for ref, role in grants.unbound_roles(snapshot) if fits(ref, role)]
    fitting.sort(key=lambda each: (each[0].name != name, -len(each[1].rules or ())))
    return (ref for ref, _ in fitting)


def _is_akin(rule: PolicyRule, claim: Denied) -> bool:
    is_narrowed = claim.group in BUILT_IN_GROUPS and claim.resource not in rule.resources
    return claim.group in rule.api_groups and not is_narrowed


def _bind(snapshot: Snapshot, role: ObjectRef, denied: Sequence[Denied]) -> Advice:
    """A controller that watches only one namespace must not get a ClusterRole's rights in all."""
    first = denied[0]
    is_confined = "watch" in _verbs(denied) and len({each.namespace for each in denied}) == 1
    home = first.namespace if is_confined else role.namespace
    summary = f"If {role} came with it, and was not unbound on purpose, restore the binding"
    return Advice(summary, _binding_command(snapshot, role.kind, role.name, first, home))


def _grant(snapshot: Snapshot, denied: Sequence[Denied]) -> Advice:
    """A role of its own, since an existing one may be shared or aggregated."""
    first = denied[0]
    kind = "Role" if first.namespace else "ClusterRole"
    name = _free_name(snapshot, f"{first.account.partition('/')[2]}-{first.resource}")
    verbs, type_ = f"--verb={','.join(_verbs(denied))}", f"--resource={first.type}"
    create = snapshot.options.command(
        "kubectl", "create", kind.lower(), name, verbs, type_, namespace=first.namespace
    )
    summary = f"If it should have that right on {first.type}, grant it, and add it to its chart"
    bind = _binding_command(snapshot, kind, name, first, first.namespace)
    return Advice(summary, f"{create} && {bind}")


def _binding_command(
    snapshot: Snapshot, kind: str, role: str, claim: Denied, namespace: str | None
) -> str:
    return snapshot.options.command(
        *("kubectl", "create", "rolebinding" if namespace else "clusterrolebinding"),
        _free_name(snapshot, role, among_roles=False),
        f"--{kind.lower()}={role}",
        f"--serviceaccount={claim.account.replace('/', ':')}",
        namespace=namespace,
    )


def _free_name(snapshot: Snapshot, wanted: str, among_roles: bool = True) -> str:
    taken = {binding.name for _, binding in bindings(snapshot, grants.PURPOSE)}
    if among_roles:
        taken |= {ref.name for ref, _ in grants.roles(snapshot)}
    name = wanted.replace("/", "-")
    names = (name, *(f"{name}-{number}" for number in range(2, len(taken) + 3)))
    return next(each for each in names if each not in taken)
