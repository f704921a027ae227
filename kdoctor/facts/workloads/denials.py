"""Whether RBAC denies what a log says that it denied, and what would allow it."""

import json
from collections.abc import Iterator, Sequence

from kdoctor.facts.objects.names import phrases, stems_of
from kdoctor.facts.workloads import grants
from kdoctor.facts.workloads.bindings import bindings, role_of
from kdoctor.model.cause import Cause
from kdoctor.model.findings import Advice
from kdoctor.model.grouping import grouped
from kdoctor.model.logs.claims import Denied
from kdoctor.model.operations import Json
from kdoctor.model.refs import BUILT_IN_GROUPS, ObjectRef
from kdoctor.model.snapshot import Snapshot
from kdoctor.model.words import some
from kdoctor.resources.rbac import PolicyRule, Role

# An informer needs all three, and its log tells of one at a time.
_READING = ("get", "list", "watch")
_MOST_RULES = 4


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


def cause_of(snapshot: Snapshot, denied: Sequence[Denied]) -> tuple[Cause, list[Json]]:
    """For one service account's denials; and the rules that it needs."""
    account, first = denied[0].account, denied[0]
    types = dict.fromkeys(each.type for each in denied if each.verb == first.verb)
    where = f" in {first.namespace}" if first.namespace else ""
    says = f"may not {first.verb} {some(types, 2)}{where}"
    by_type = grouped(denied, lambda each: (each.type, each.namespace))
    rules = [_rule(each) for each in by_type.values()]
    confirmed = f"no role lets ServiceAccount {account} do so"
    if not grants.are_known(snapshot):
        confirmed = f"RBAC could not be read, so ServiceAccount {account} may have the right by now"
    elif role := next(_unbound_roles(snapshot, denied), None):
        says += f", as its service account is not bound to {role}"
        return Cause(says, (_bind(snapshot, role, first),), evidence=(confirmed,)), rules
    elif lost := next((role for who, role in grants.lost_roles(snapshot) if who == account), None):
        restore = Advice(f"Apply {lost} again, from the controller's chart or manifests")
        return Cause(f"{says}, as its {lost} is gone", (restore,), evidence=(confirmed,)), rules
    needed = [f"it needs the rule {json.dumps(each)}" for each in rules[:_MOST_RULES]]
    advice = tuple(_grant(snapshot, each) for each in list(by_type.values())[:_MOST_RULES])
    return Cause(says, advice, evidence=(confirmed, *needed)), rules


def _verbs(denied: Sequence[Denied]) -> list[str]:
    verbs = [each.verb for each in denied]
    informs = "list" in verbs or "watch" in verbs
    return list(dict.fromkeys([*(_READING if informs else ()), *verbs]))


def _rule(denied: Sequence[Denied]) -> Json:
    first = denied[0]
    return {"apiGroups": [first.group], "resources": [first.resource], "verbs": _verbs(denied)}


def _unbound_roles(snapshot: Snapshot, denied: Sequence[Denied]) -> Iterator[ObjectRef]:
    """Those that allow it all, and were made for this account. The likeliest comes first."""
    home, _, name = denied[0].account.partition("/")
    bound = {role_of(binding) for _, binding in bindings(snapshot, grants.PURPOSE)}
    own_words = stems_of([name, home]) | stems_of(name.split("-"))

    is_of_an_add_on = any(each.group not in BUILT_IN_GROUPS for each in denied)
    held = [each.rule for each in grants.held_by(snapshot, denied[0].account)]
    # With other rights of the same sort, it has its role, and that role lacks a rule.
    has_its_role = all(any(_is_akin(rule, each) for rule in held) for each in denied)

    def fits(ref: ObjectRef, role: Role) -> bool:
        rules = role.rules or ()
        in_reach = all(ref.namespace in (None, each.namespace) for each in denied)
        if not (in_reach and all(any(_covers(e, claim) for e in rules) for claim in denied)):
            return False
        if ref.name == name:
            return True
        is_too_wide = any("*" in each.api_groups for each in rules)
        if ref.key in bound or is_too_wide or grants.is_for_people(role):
            return False
        is_related = is_of_an_add_on or not own_words.isdisjoint(phrases(ref.name))
        return ref.name.startswith(name) or (is_related and not has_its_role)

    fitting = [(ref, role) for ref, role in grants.roles(snapshot) if fits(ref, role)]
    fitting.sort(key=lambda each: (each[0].name != name, -len(each[1].rules or ())))
    return (ref for ref, _ in fitting)


def _is_akin(rule: PolicyRule, claim: Denied) -> bool:
    is_narrowed = claim.group in BUILT_IN_GROUPS and claim.resource not in rule.resources
    return claim.group in rule.api_groups and not is_narrowed


def _bind(snapshot: Snapshot, role: ObjectRef, claim: Denied) -> Advice:
    summary = "Unless that was taken away on purpose, restore the binding"
    return Advice(summary, _binding_command(snapshot, role.kind, role.name, claim, role.namespace))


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
        *("kubectl", "create", f"{kind.lower()}binding"),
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
