"""The roles that kdoctor needs."""

from typing import get_args

from kdoctor.model.exclusions import is_excluded
from kdoctor.model.grouping import grouped
from kdoctor.model.operations import Json
from kdoctor.model.refs import split_api_version
from kdoctor.model.snapshot import Snapshot
from kdoctor.operations import AnyOperation

_RIGHTS = dict.fromkeys(right for each in get_args(AnyOperation) for right in each.rights)
_HELM_RECORDS = ("configmaps", "secrets")
_CLUSTER_SCOPED = ("clusterroles", "namespaces/finalize")


def cluster_role(fix: bool, narrowed_to: Snapshot | None = None) -> Json:
    """With a snapshot, the role names its types, less those that its options exclude."""
    # `check` gets no `get` on everything: that would open pods/exec and nodes/proxy.
    verbs = ["get", "list", *(r.verb for r in _RIGHTS if not r.resources)] if fix else ["list"]
    types = _types(narrowed_to) if narrowed_to else [(["*"], ["*"])]
    records = [
        name for name in _HELM_RECORDS if not (narrowed_to and is_excluded(narrowed_to, name))
    ]
    rules = [_rule(groups, resources, verbs) for groups, resources in types]
    if fix:
        rules += [_rule([r.group], list(r.resources), [r.verb]) for r in _RIGHTS if r.resources]
    elif records:
        rules.append(_rule([""], records, ["get"]))
    discovery = ["/api", "/api/*", "/apis", "/apis/*", "/version", "/metrics", "/openapi/*"]
    return {
        "apiVersion": "rbac.authorization.k8s.io/v1",
        "kind": "ClusterRole",
        "metadata": {"name": "kdoctor"},
        "rules": [*rules, {"nonResourceURLs": discovery, "verbs": ["get"]}],
    }


def namespaced_role(role: Json, namespace: str) -> Json:
    """The part of a ClusterRole that a Role can grant."""
    rules = [
        rule | {"resources": resources}
        for rule in role["rules"]
        if (
            resources := [each for each in rule.get("resources", ()) if each not in _CLUSTER_SCOPED]
        )
    ]
    metadata = role["metadata"] | {"namespace": namespace}
    return role | {"kind": "Role", "metadata": metadata, "rules": rules}


def _types(snapshot: Snapshot) -> list[tuple[list[str], list[str]]]:
    """Whole groups where nothing is excluded, so that new types in them are covered too."""
    failing = {split_api_version(api_version)[0] for api_version in snapshot.discovery.failed}
    whole = {group for group in failing if not is_excluded(snapshot, f"*.{group}")}
    partial = []
    for group, resources in grouped(snapshot.discovery.resources, lambda each: each.group).items():
        kept = [each for each in resources if not is_excluded(snapshot, each.name)]
        if group and len(kept) == len(resources):
            whole.add(group)
        elif plurals := sorted(each.plural for each in kept if "list" in each.verbs):
            partial.append(([group], plurals))
    return [*partial, (sorted(whole), ["*"])] if whole else partial


def _rule(groups: list[str], resources: list[str], verbs: list[str]) -> Json:
    return {"apiGroups": groups, "resources": resources, "verbs": list(verbs)}
