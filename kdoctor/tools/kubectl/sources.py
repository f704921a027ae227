"""The manifests that kubectl takes from -f or -k. Its rules are not those of `check -f`."""

import glob
import os
from collections.abc import Iterator
from pathlib import Path

from kdoctor.files.folders import SUFFIXES
from kdoctor.files.kustomizations import FILE_NAMES, read_kustomization
from kdoctor.files.manifests import read_rendered
from kdoctor.files.text import STDIN, as_text, read_once
from kdoctor.model.errors import KdoctorError
from kdoctor.model.manifest import Manifest
from kdoctor.model.preflight import CommandRefusal
from kdoctor.model.selectors import parse_selector
from kdoctor.tools.command_lines import CommandLine
from kdoctor.tools.kustomize import Kustomize
from kdoctor.tools.proposal import Setting
from kdoctor.tools.running import Program


def has_sources(line: CommandLine) -> bool:
    return bool(line.items("--filename") or line.value("--kustomize"))


def selected_manifests(line: CommandLine, kubectl: Program) -> list[Manifest]:
    """Raises NotRendered if a kustomization fails."""
    files, folder = line.items("--filename"), line.value("--kustomize")
    if folder and (files or line.is_on("--recursive")):
        raise KdoctorError("kubectl's -k cannot be used with -f or -R.")
    selector, kustomize = parse_selector(line.value("--selector")), Kustomize(kubectl)
    manifests = kustomize.build(folder) if folder else []
    for source in dict.fromkeys(files):
        if source.startswith(("http://", "https://")):
            manifests += kustomize.download(source)
        elif source == "-":
            manifests += _read(source)
        else:
            for path in _files(source, line.is_on("--recursive")):
                manifests += _read(path)
    selected = [each for each in manifests if selector.matches(each.marks("labels"))]
    if not selected:
        why = "-l selects none of the manifests" if manifests else "its input holds no manifests"
        raise KdoctorError(f"There is nothing for kubectl to {line.subcommand}: {why}.")
    return selected


def _files(source: str, recursive: bool) -> Iterator[str]:
    matches = [] if os.path.lexists(source) else sorted(glob.glob(source))  # noqa: PTH207
    for path in matches or [source]:
        yield from _in_folder(path, recursive) if os.path.isdir(path) else [path]  # noqa: PTH112


def _in_folder(folder: str, recursive: bool) -> Iterator[str]:
    """Hidden files count, and so does whatever else has such a suffix."""
    try:
        paths = sorted(Path(folder).iterdir())
    except OSError as error:
        raise KdoctorError(f"cannot read {folder}: {error.strerror}") from None
    for path in paths:
        if path.is_dir() and not path.is_symlink():
            yield from _in_folder(str(path), recursive) if recursive else ()
        elif path.name.endswith(SUFFIXES):
            yield str(path)


def _read(file: str) -> list[Manifest]:
    path = Path(file)
    if path.name in FILE_NAMES and read_kustomization(path):
        raise KdoctorError(f"kubectl's -f would fail on {file}. Use -k {path.parent} instead.")
    name = STDIN if file == "-" else file
    return read_rendered(as_text(read_once(file, "-f"), name), name)


def in_other_namespaces(manifests: list[Manifest], setting: Setting) -> Iterator[CommandRefusal]:
    """kubectl refuses those, if it is given -n."""
    home = setting.access.namespace
    for each in manifests:
        if not home or each.namespace in (None, home) or not setting.cluster:
            continue
        resource = setting.cluster().discovery.of_kind(each.group, each.kind)
        if resource is None or resource.namespaced:
            yield refusal_of(
                each,
                f"the command has -n {home}",
                f'the namespace from the provided object "{each.namespace}" does not match',
                "Drop -n from the command, or the namespace from the manifest",
            )


def refusal_of(manifest: Manifest, why: str, quote: str, cure: str) -> CommandRefusal:
    ref = manifest.ref()
    message = f"kubectl would fail on {ref}, since {why}."
    return CommandRefusal(
        object=ref, location=manifest.location, message=message, quote=quote, cure=cure
    )


def orphans(line: CommandLine) -> bool:
    cascade = line.value("--cascade", "background")
    if cascade not in ("background", "foreground", "orphan", "true", "false"):
        raise KdoctorError("kubectl's --cascade is background, foreground or orphan.")
    return cascade in ("orphan", "false")
