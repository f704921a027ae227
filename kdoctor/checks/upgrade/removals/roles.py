"""Workloads that may use a type only in an API group that loses it.

A client that only reads leaves no trace on any object, but its role gives it away.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from kdoctor.checks.upgrade.removals.apis import outgoing
from kdoctor.checks.upgrade.schedule import due
from kdoctor.facts.objects.removed_apis import RemovedApi
from kdoctor.facts.workloads import grants
from kdoctor.facts.workloads.grants import Grant
from kdoctor.facts.workloads.workloads import Workload, pod_sets, running_pods
from kdoctor.model.check import Code
from kdoctor.model.findings import Finding, Fix, Passed, Result
from kdoctor.model.grouping import grouped
from kdoctor.model.refs import ObjectRef, Resource, split_api_version
from kdoctor.model.snapshot import Snapshot, for_each
from kdoctor.model.words import some
from kdoctor.resources.pod_sets import pod_set_queries
from kdoctor.resources.pods import PODS

CODES = {
    "removed-api-in-role": Code(
        "A workload's role grants a type only in an API group where the target no longer serves "
        "it, so the workload can only be using the old API. It is a warning if the workload has "
        "some rights in the new group, or the role does not name the type.",
        "Upgrade the workload to a version that uses the new group, together with its role.",
    ),
}
_PURPOSE = "which workloads hold rights on removed APIs"
_VERBS = ("get", "list", "watch", "create", "update", "patch", "delete")


def run(snapshot: Snapshot, target: int) -> Iterator[Result]:
    moved = [
        (resource, removal)
        for resource, removal in outgoing(snapshot, target)
        if "/" in removal.replacement and _new_group(removal) != resource.group
    ]
    if not moved:
        return
    sets, pods = for_each(lambda read: read(snapshot, None, _PURPOSE), [pod_sets, running_pods])
    if not grants.are_known(snapshot):
        return
    by_account = grouped(pods, lambda e: e.identity) | grouped(sets, lambda e: e.identity)
    findings = [
        finding
        for account, workloads in by_account.items()
        for resource, removal in moved
        for finding in _findings(snapshot, account, workloads, resource, removal)
    ]
    yield from findings
    lists = *pod_set_queries(None, _PURPOSE).values(), replace(PODS, optional=_PURPOSE)
    if by_account and not findings and snapshot.has(*lists):
        types = some(resource.name for resource, _ in moved)
        yield Passed(f"No workload has rights on {types} that it lacks in the new API group.")


def _new_group(removal: RemovedApi) -> str:
    return split_api_version(removal.replacement)[0]


def _findings(
    snapshot: Snapshot,
    account: str,
    workloads: Sequence[Workload],
    resource: Resource,
    removal: RemovedApi,
) -> Iterator[Finding]:
    held, group = grants.held_by(snapshot, account, with_its_groups=True), _new_group(removal)
    old = [each for each in held if resource.group in each.rule.api_groups]
    new = [each for each in held if {group, "*"}.intersection(each.rule.api_groups)]
    for role, rules in grouped(old, lambda each: each.sources[0]).items():
        had = {(e.namespace, *right) for e in rules for right in _rights(e, resource.plural)}
        lost = sorted({(name, verb) for at, name, verb in had if not _has(new, at, name, verb)})
        if not lost:
            continue
        is_named = any(resource.plural in each.rule.resources for each in rules)
        has_moved = any(any(_rights(each, resource.plural)) for each in new)
        ref, who = ObjectRef(*role), some(each.ref for each in workloads)
        rights = (
            f"{', '.join(verb for _, verb in those)} on {name}"
            for name, those in grouped(lost, lambda each: each[0]).items()
        )
        yield Finding(
            code="removed-api-in-role",
            severity="error" if is_named and not has_moved else "warning",
            object=ref,
            part=f"{account}:{resource.plural}",
            message=f"{ref} grants {who} {resource.plural} only in the API group "
            f"{resource.group}, which loses them in 1.{removal.removed_in}.",
            evidence=(f"in {group}, {account} lacks {'; '.join(rights)}", str(removal)),
            details={"apiVersion": removal.api_version, "replacement": removal.replacement},
            fix=Fix.manual(f"Upgrade the workload and its role to use {removal.replacement}"),
            schedule=due(snapshot, removal.removed_in),
        )


def _rights(grant: Grant, plural: str) -> Iterator[tuple[str, str]]:
    """Each verb, on the type or one of its subresources."""
    verbs = _VERBS if "*" in grant.rule.verbs else grant.rule.verbs
    for name in grant.rule.resources:
        if name.partition("/")[0] in (plural, "*"):
            yield from ((name.replace("*", plural, 1), verb) for verb in verbs)


def _has(held: Sequence[Grant], namespace: str | None, name: str, verb: str) -> bool:
    spellings = {name, "*", f"*/{name.partition('/')[2]}"}
    return any(
        each.namespace in (None, namespace)
        and spellings.intersection(each.rule.resources)
        and {verb, "*"}.intersection(each.rule.verbs)
        for each in held
    )
