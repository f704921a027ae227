"""The role that kdoctor needs, as a manifest."""

from dataclasses import replace

from kdoctor.engine.rbac import cluster_role, namespaced_role
from kdoctor.model.errors import KdoctorError
from kdoctor.model.exclusions import is_excluded
from kdoctor.model.options import Options
from kdoctor.model.refs import split_api_version
from kdoctor.model.snapshot import Snapshot
from kdoctor.model.source import Source
from kdoctor.output.document import as_yaml

_SECRETS = """\
# Listing Secrets is as strong as reading them, although kdoctor keeps only their metadata.
# `kdoctor rbac --exclude secrets` prints a role that does without.
"""
_NARROWED = """\
# This role names the API groups that the cluster has today; print it again after adding one.
# Pass the same --exclude to `check` and `fix`.
"""
_TEAM = """\
# This is enough for `kdoctor check manifests -f FILE -n {}`.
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
    secrets = not (snapshot and is_excluded(snapshot, "secrets"))
    comments = (_SECRETS if secrets else "") + (_NARROWED if snapshot else "")
    role = cluster_role(fix, snapshot)
    if namespace:
        comments += _FIX.format("namespace") if fix else _TEAM.format(namespace)
        return comments + as_yaml(namespaced_role(role, namespace))
    return comments + (_FIX.format("cluster") if fix else "") + as_yaml(role)


def _matches_a_type(snapshot: Snapshot, word: str) -> bool:
    alone = replace(snapshot, options=Options(exclude=(word,)))
    names = [resource.name for resource in snapshot.discovery.resources]
    names += [f"*.{split_api_version(failing)[0]}" for failing in snapshot.discovery.failed]
    return any(is_excluded(alone, name) for name in names)
