"""The role that kdoctor needs, as a manifest."""

from dataclasses import replace
from typing import get_args

from kdoctor.checks import BUILT_IN
from kdoctor.model.errors import KdoctorError
from kdoctor.model.grouping import grouped
from kdoctor.model.operations import Json
from kdoctor.model.options import Options
from kdoctor.model.queries import Log
from kdoctor.model.refs import split_api_version
from kdoctor.model.snapshot import Snapshot
from kdoctor.model.source import Source
from kdoctor.operations import AnyOperation
from kdoctor.output.document import as_yaml

_RIGHTS = dict.fromkeys(right for each in get_args(AnyOperation) for right in each.rights)
_HELM_RECORDS = ("configmaps", "secrets")
_CLUSTER_SCOPED = ("clusterroles", "namespaces/finalize")
_SECRETS = """\
# Listing Secrets is as strong as reading them, although kdoctor keeps only their metadata.
# `kdoctor rbac --exclude secrets` prints a role that does without.
"""
_NARROWED = """\
# This role names the API groups that the cluster has today; print it again after adding one.
# Pass the same --exclude to `check` and `fix`.
"""
_TEAM = """\
# This is enough for `kdoctor check {} -f FILE -n {}`.
# For dry runs, bind it to an account that may also apply the manifests.
"""
_FIX = "# Whoever may patch every type can take over the {}. Bind this role only while needed.\n"


def rbac(fix: bool, namespace: str | None, source: Source | None, exclude: tuple[str, ...]) -> str:
    """With a source, the role names that cluster's types, less the excluded ones."""
    snapshot = source.open(Options(exclude=exclude)) if source else None
    for word in exclude:
        # A typo would print a role with the very right that was to be left out.
        if not (snapshot and _matches_a_type(snapshot, word)):
            raise KdoctorError(f"--exclude: the server has no type {word!r}.")
    secrets = not (snapshot and snapshot.excludes("secrets"))
    comments = (_SECRETS if secrets else "") + (_NARROWED if snapshot else "")
    role = _cluster_role(fix, snapshot)
    if namespace:
        for_teams = next(check.name for check in BUILT_IN if check.confinement)
        comments += _FIX.format("namespace") if fix else _TEAM.format(for_teams, namespace)
        return comments + as_yaml(_namespaced_role(role, namespace))
    return comments + (_FIX.format("cluster") if fix else "") + as_yaml(role)


def _matches_a_type(snapshot: Snapshot, word: str) -> bool:
    alone = replace(snapshot, options=Options(exclude=(word,)))
    names = [Log.resource, *(resource.name for resource in snapshot.discovery.resources)]
    names += [f"*.{split_api_version(failing)[0]}" for failing in snapshot.discovery.failed]
    return any(alone.excludes(name) for name in names)


def _cluster_role(fix: bool, narrowed_to: Snapshot | None) -> Json:
    """With a snapshot, the role names its types, less those that its options exclude."""
    # `check` gets no `get` on everything: that would open pods/exec and nodes/proxy.
    verbs = ["get", "list", *(r.verb for r in _RIGHTS if not r.resources)] if fix else ["list"]
    types = _types(narrowed_to) if narrowed_to else [(["*"], ["*"])]
    records = [name for name in _HELM_RECORDS if not (narrowed_to and narrowed_to.excludes(name))]
    rules = [_rule(groups, resources, verbs) for groups, resources in types]
    if not (narrowed_to and (narrowed_to.excludes(Log.resource) or narrowed_to.excludes("pods"))):
        rules.append(_rule([""], [Log.resource], ["get"]))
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


def _namespaced_role(role: Json, namespace: str) -> Json:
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
    whole = {group for group in failing if not snapshot.excludes(f"*.{group}")}
    partial = []
    for group, resources in grouped(snapshot.discovery.resources, lambda each: each.group).items():
        kept = [each for each in resources if not snapshot.excludes(each.name)]
        if group and len(kept) == len(resources):
            whole.add(group)
        elif plurals := sorted(each.plural for each in kept if "list" in each.verbs):
            partial.append(([group], plurals))
    return [*partial, (sorted(whole), ["*"])] if whole else partial


def _rule(groups: list[str], resources: list[str], verbs: list[str]) -> Json:
    return {"apiGroups": groups, "resources": resources, "verbs": list(verbs)}
