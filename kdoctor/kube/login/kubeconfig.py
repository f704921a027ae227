"""Find, read and merge kubeconfig files."""

import os
from collections import Counter
from pathlib import Path

import msgspec
import yaml

from kdoctor.kube.login.material import read_file
from kdoctor.kube.login.schema import Kubeconfig
from kdoctor.model.errors import KdoctorError
from kdoctor.model.shapes import without_nulls


class _Loader(getattr(yaml, "CSafeLoader", yaml.SafeLoader)):  # type: ignore[misc]
    """Leaves dates as text, which is what they are to kubectl."""


_Loader.add_constructor("tag:yaml.org,2002:timestamp", _Loader.construct_scalar)


def search_path() -> list[Path]:
    # Not Path.home, which raises in a pod whose user has no home.
    listed = os.environ.get("KUBECONFIG") or os.path.expanduser("~/.kube/config")  # noqa: PTH111
    return [Path(name) for name in listed.split(os.pathsep) if name]


def load(paths: list[Path]) -> Kubeconfig:
    """The files as one. Entries keep their order, so the first of a name is the one that counts."""
    merged = Kubeconfig()
    for path in paths:
        config = _parse(path)
        _reject_duplicates(config, path)
        _anchor_paths(config, path.absolute().parent)
        merged.current_context = merged.current_context or config.current_context
        merged.clusters += config.clusters
        merged.users += config.users
        merged.contexts += config.contexts
    return merged


def _parse(path: Path) -> Kubeconfig:
    content = read_file(path, "the kubeconfig")
    try:
        document = without_nulls(next(yaml.load_all(content, _Loader), None))
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        # The parser's own message quotes the file, secrets and all.
        mark = getattr(error, "problem_mark", None)
        where = f" (line {mark.line + 1})" if mark else ""
        raise KdoctorError(f"the kubeconfig {path} is not valid YAML{where}") from None
    try:
        return msgspec.convert(document or {}, Kubeconfig)
    except msgspec.ValidationError as error:
        raise KdoctorError(f"{path} is not a valid kubeconfig: {error}") from None


def _reject_duplicates(config: Kubeconfig, path: Path) -> None:
    entries = Counter(
        [("cluster", each.name) for each in config.clusters]
        + [("user", each.name) for each in config.users]
        + [("context", each.name) for each in config.contexts]
    )
    for (kind, name), count in entries.items():
        if count > 1:
            raise KdoctorError(f"the kubeconfig {path} defines the {kind} {name!r} more than once")


def _anchor_paths(config: Kubeconfig, folder: Path) -> None:
    """A relative path starts at the file that holds it."""

    def anchored(path: str) -> str:
        return path and os.path.normpath(folder / path)

    for cluster in (each.cluster for each in config.clusters):
        cluster.certificate_authority = anchored(cluster.certificate_authority)
    for user in (each.user for each in config.users):
        user.client_certificate = anchored(user.client_certificate)
        user.client_key = anchored(user.client_key)
        user.token_file = anchored(user.token_file)
        if user.exec and os.sep in user.exec.command:  # A bare name is looked up in PATH.
            user.exec.command = anchored(user.exec.command)
