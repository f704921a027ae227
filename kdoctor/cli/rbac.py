"""`kdoctor rbac`."""

from dataclasses import replace
from typing import Annotated

from typer import Option

from kdoctor.cli import flags
from kdoctor.cli.settings import Connection, listed
from kdoctor.cli.terminal import write
from kdoctor.engine.gather import is_excluded
from kdoctor.engine.rbac import cluster_role
from kdoctor.model.errors import KdoctorError
from kdoctor.model.options import Options
from kdoctor.model.refs import split_api_version
from kdoctor.model.snapshot import Snapshot
from kdoctor.render.document import as_yaml

_SECRETS = """\
# Listing Secrets is as strong as reading them, although kdoctor keeps only their metadata.
# `kdoctor rbac --exclude secrets` prints a role that does without.
"""
_NARROWED = """\
# This role names the API groups that the cluster has today; print it again after adding one.
# Pass the same --exclude to `check` and `fix`.
"""
_FIX = (
    "# Whoever may patch every type can take over the cluster. Bind this role only while needed.\n"
)


def rbac(
    fix: Annotated[bool, Option("--fix", help="The role for `fix` and `undo`.")] = False,
    exclude: flags.Exclude = None,
    kubeconfig: flags.Kubeconfig = None,
    context: flags.Context = None,
    as_user: flags.AsUser = None,
    as_groups: flags.AsGroups = None,
    request_timeout: flags.RequestTimeout = flags.DEFAULT_TIMEOUT,
) -> None:
    """Print the ClusterRole that kdoctor needs. Only --exclude needs a cluster."""
    snapshot = None
    if exclude:
        source = Connection(kubeconfig, context, as_user, as_groups, request_timeout).open()
        snapshot = source.open(Options(exclude=listed(exclude)))
        for word in listed(exclude):
            # A typo would print a role with the very right that was to be left out.
            if not _matches_a_type(snapshot, word):
                raise KdoctorError(f"--exclude: the server has no type {word!r}.")
    secrets = not (snapshot and is_excluded(snapshot, "secrets"))
    comments = [_SECRETS * secrets, _NARROWED * bool(snapshot), _FIX * fix]
    write("".join(comments) + as_yaml(cluster_role(fix, snapshot)))


def _matches_a_type(snapshot: Snapshot, word: str) -> bool:
    alone = replace(snapshot, options=Options(exclude=(word,)))
    names = [resource.name for resource in snapshot.discovery.resources]
    names += [f"*.{split_api_version(failing)[0]}" for failing in snapshot.discovery.failed]
    return any(is_excluded(alone, name) for name in names)
