"""Which files of a folder hold manifests, and which parts of it a tool must render first."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

from kdoctor.files.kustomizations import FILE_NAMES, Kustomization, read_kustomization, used_by
from kdoctor.files.text import read_text
from kdoctor.files.yaml_text import parse
from kdoctor.model.errors import KdoctorError
from kdoctor.model.manifest import Unrendered

SUFFIXES = (".yaml", ".yml", ".json")


@dataclass(frozen=True)
class Folder:
    files: list[Path]
    drafts: set[Path]  # those that rendering changes
    unrendered: list[Unrendered]


def is_a_crd_file(path: str) -> bool:
    """Whether Helm takes this file of a chart for CRDs."""
    return path.startswith("crds/") and path.lower().endswith(SUFFIXES)


def survey(folder: str) -> Folder:
    paths = sorted(_walk(folder))
    found = (read_kustomization(path) for path in paths if path.name in FILE_NAMES)
    kustomizations = {each.path: each for each in found if each}
    files = [
        path
        for path in paths
        if path.suffix.lower() in SUFFIXES and not _is_helms(path) and path not in kustomizations
    ]
    kustomized = _kustomized(files, list(kustomizations.values()))
    charts = [
        path.parent
        for path in paths
        if path.name == "Chart.yaml"
        and not any(path.parent.is_relative_to(each.folder) for each in kustomized.unrendered)
        and _needs_rendering(path, paths, files)
    ]
    outermost = [chart for chart in charts if not set(chart.parents) & set(charts)]
    templates = {path for path in files for chart in charts if chart / "templates" in path.parents}
    return Folder(
        kustomized.files,
        kustomized.drafts | templates,
        [*kustomized.unrendered, *map(_unrendered_chart, outermost)],
    )


def _is_helms(path: Path) -> bool:
    """A ConfigMap with the values of a HelmRelease is often named values.yaml too."""
    if path.stem != "values":
        return path.stem == "Chart"
    text = read_text(path)
    return not all(re.search(rf'(?m)^{key}:|"{key}":', text) for key in ("apiVersion", "kind"))


def _walk(folder: str) -> Iterator[Path]:
    def refuse(error: OSError) -> NoReturn:
        raise KdoctorError(f"cannot read {error.filename}: {error.strerror}")

    for parent, folders, files in os.walk(folder, onerror=refuse):
        folders[:] = [name for name in folders if not name.startswith(".")]
        yield from (Path(parent, name) for name in files if not name.startswith("."))


def _kustomized(files: list[Path], kustomizations: list[Kustomization]) -> Folder:
    """One that only lists files that are read anyway needs no rendering."""
    real = {path: Path(os.path.realpath(path)) for path in files}
    in_sight = {*real.values(), *(each.home for each in kustomizations)}
    differing = [each for each in kustomizations if each.changes or each.resources - in_sight]
    resources = {path for each in kustomizations for path in each.resources}
    # Beside such a kustomization, whatever is no resource may be a patch or a generator's input.
    fragments = {path for each in differing for path in each.inputs}
    homes = {each.home for each in differing}
    whole = [
        path
        for path in files
        if real[path] in resources or not (real[path] in fragments or homes & {*real[path].parents})
    ]
    changed = used_by([each for each in differing if each.changes], kustomizations)
    included = used_by(differing, kustomizations)
    outermost = [each for each in differing if each.home not in included] or differing
    return Folder(
        whole,
        {path for path in whole if real[path] in changed},
        [each.unrendered() for each in outermost],
    )


def _needs_rendering(chart: Path, paths: list[Path], files: list[Path]) -> bool:
    """A chart of plain files renders to just those files."""
    folder = chart.parent
    values = (document.value for document in parse(read_text(chart), str(chart)))
    return (
        any(isinstance(value, dict) and value.get("dependencies") for value in values)
        or any(folder / "charts" in path.parents for path in paths)
        or folder / "requirements.yaml" in paths
        or any(
            path not in files or "{{" in read_text(path)
            for path in paths
            if folder / "templates" in path.parents
            and not (path.name == "NOTES.txt" or path.name.startswith("_"))
        )
    )


def _unrendered_chart(folder: Path) -> Unrendered:
    command = ("helm", "template", str(folder), "--include-crds")
    return Unrendered(folder, "it is a Helm chart", command)
