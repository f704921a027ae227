"""Custom objects that nothing will watch, since the new roles drop their API group."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from kdoctor.checks.manifests.input.incoming import incoming
from kdoctor.checks.manifests.input.placing import Incoming, is_update
from kdoctor.checks.manifests.pruning.dropped import is_doomed
from kdoctor.facts.objects.names import phrases, stems_of
from kdoctor.facts.workloads import grants
from kdoctor.model.check import Code
from kdoctor.model.findings import Finding, Fix
from kdoctor.model.queries import Objects
from kdoctor.model.refs import BUILT_IN_GROUPS, Key, Resource
from kdoctor.model.shapes import KubeObject
from kdoctor.model.snapshot import Snapshot, all_of, for_each
from kdoctor.model.words import count, some
from kdoctor.resources.rbac import RBAC_GROUP, PolicyRule, Role
from kdoctor.resources.sweep import listing

CODES = {
    "manifest-abandons-objects": Code(
        "A role in the manifests no longer lets its controller watch an API group, and no other "
        "controller will. The objects of that group stay, and have no effect any more.",
        "Convert the objects to the types that the new version reads, before the upgrade.",
    ),
}
_PURPOSE = "objects that the new roles no longer cover"


def run(snapshot: Snapshot) -> list[Finding]:
    if snapshot.options.change.offline:
        return []
    new = [
        (item, role)
        for item in incoming(snapshot)
        if item.ref.group == RBAC_GROUP and item.ref.kind.endswith("Role")
        if not item.manifest.draft and (role := item.manifest.shaped(Role))
    ]
    # An aggregated role gets its rules from others, and not from its manifest.
    plain = (item for item, _ in new if "aggregationRule" not in item.manifest.body)
    changed = [item for item in plain if is_update(snapshot, item)]
    if not (changed and grants.are_known(snapshot)):
        return []
    kept = _watched(rule for _, role in new for rule in role.rules or ())
    watchers = _controllers_roles(snapshot)
    replaced = {item.ref.key: item for item in changed}
    return all_of(
        _abandoned(snapshot, replaced[min(roles, key=str)], group)
        for group, roles in sorted(watchers.items())
        if kept.isdisjoint([group, "*"]) and roles <= replaced.keys()
    )


def _watched(rules: Iterable[PolicyRule]) -> set[str]:
    watching = (each for each in rules if {"*", "watch"}.intersection(each.verbs))
    return {group for each in watching for group in each.api_groups}


def _controllers_roles(snapshot: Snapshot) -> dict[str, set[Key]]:
    """By the custom group that they watch. Exporters and dashboards watch such groups too."""
    bound = grants.bound_roles(snapshot)
    found: dict[str, set[Key]] = {}
    for ref, role in grants.roles(snapshot):
        if ref.key in bound and not grants.is_for_people(role):
            for group in _watched(role.rules or ()) - {"*", *BUILT_IN_GROUPS}:
                if _controls(role, group):
                    found.setdefault(group, set()).add(ref.key)
    return found


def _controls(role: Role, group: str) -> bool:
    """A controller that only reads, as a proxy does, is known by its name."""
    own = (grants.Grant(role.name, each) for each in role.rules or () if group in each.api_groups)
    is_named = not stems_of(group.split(".")[:-1]).isdisjoint(phrases(role.name))
    return is_named or any(each.writes and each.is_a_controllers for each in own)


def _abandoned(snapshot: Snapshot, role: Incoming, group: str) -> Iterator[Finding]:
    def objects_of(resource: Resource) -> list[str]:
        query: Objects[KubeObject] = listing(snapshot, resource, role.ref.namespace)
        live = snapshot.objects(replace(query, optional=_PURPOSE))
        refs = (each.ref(group, resource.kind) for each in live)
        return [str(each) for each in refs if not is_doomed(snapshot, each.key)]

    discovery = snapshot.discovery
    types = [each for each in discovery.resources if each.group == group and each.custom]
    if not (left := [name for names in for_each(objects_of, types) for name in names]):
        return
    kinds = {each.kind for each in types}
    rules = (role.manifest.shaped(Role) or Role()).rules or ()
    heirs = {each.group for each in discovery.resources if each.kind in kinds} & _watched(rules)
    target = some(sorted(heirs)) or "the types that the new version reads"
    yield role.finding(
        "manifest-abandons-objects",
        "warning",
        f"no longer covers {group}, so nothing will act on {count(len(left), 'object')} of it",
        some(left, 5),
        part=group,
        details={"group": group},
        fix=Fix.manual(f"Unless they are unused, create them again in {target} before the upgrade"),
    )
