"""Renders a kustomization, with no plugins, and traces each object back to its source file."""

import json
import os
import re
import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from msgspec import structs

from kdoctor.files import manifests as manifest_files
from kdoctor.files.kustomizations import FILE_NAMES, read_kustomization
from kdoctor.files.manifests import ManifestInput, read_rendered
from kdoctor.files.quick_yaml import load
from kdoctor.files.text import line_at, read_text
from kdoctor.model.errors import KdoctorError
from kdoctor.model.manifest import Manifest, Unrendered
from kdoctor.model.redaction import redact
from kdoctor.model.refs import Location
from kdoctor.model.words import quoted
from kdoctor.tools.command_lines import without_login
from kdoctor.tools.running import Output, Program

_ORIGIN = "config.kubernetes.io/origin"
_NEEDS_A_PLUGIN = re.compile(r"--enable-helm|external plugins disabled|--enable-alpha-plugins")
# Kustomize quotes a generator's literals, an inline patch, and an object that it cannot use.
_COPIED = re.compile(
    r"(?s)(?<=literal sources \[).*?(?=\]: )|(?<=invalid literal source ).*?(?=, expected)"
    r"|(?<=`).*(?=`)|(?:(?<=in object )|(?<=patch: \")|(?<=from \[)|(?<=map\[)).*"
)


class NotRendered(KdoctorError):
    def __init__(self, folder: str, output: Output) -> None:
        error = re.split(r"(?m)^[Ee]rror: ", output.err, maxsplit=1)[-1].strip()
        self.says = redact(_COPIED.sub("...", error.replace(f"{Path.cwd()}{os.sep}", "")))
        self.needs_a_plugin = bool(_NEEDS_A_PLUGIN.search(error))
        super().__init__(f"The kustomization {redact(folder)} fails: {quoted(self.says)}.")


@dataclass(frozen=True)
class Kustomize:
    program: Program  # kustomize, or kubectl with the one that is built in

    def build(self, folder: str) -> list[Manifest]:
        """`folder` may be a Git URL."""
        is_local = os.path.isdir(folder)  # noqa: PTH112 (Path.is_dir can raise)
        own = kustomization_in(folder) if is_local else None
        if own:
            with TemporaryDirectory(prefix="kdoctor-") as scratch:
                outer = Path(scratch).resolve()
                inner = os.path.relpath(Path(folder).resolve(), outer)
                output = self._build_of(outer, {"resources": [inner], **_with_origins(own)})
                if not output.code:
                    return _traced(read_rendered(output.out, f"<kustomize {folder}>"), outer, own)
        # It may be too old to tell origins, and its error is clearer without the outer folder.
        output = self._run(folder)
        if output.code:
            raise NotRendered(folder, output)
        name = redact(folder)
        return _at(read_rendered(output.out, f"<kustomize {name}>"), str(own or name))

    def download(self, url: str) -> list[Manifest]:
        """Kustomize is the part of kubectl that fetches a URL and cannot write."""
        name = without_login(url)
        with TemporaryDirectory(prefix="kdoctor-") as scratch:
            output = self._build_of(Path(scratch), {"resources": [url]}, "--reorder=none")
        if output.code:
            status = re.search(r"status code \d+|connection refused|no such host|x509", output.err)
            why = status[0] if status else "it holds no valid manifests"
            raise KdoctorError(f"kubectl cannot read {name}: {why}.")
        return _at(read_rendered(output.out, name), name)

    def _build_of(self, outer: Path, kustomization: dict[str, Any], *flags: str) -> Output:
        (outer / FILE_NAMES[0]).write_text(json.dumps(kustomization, ensure_ascii=False), "utf-8")
        return self._run(str(outer), *flags)

    def _run(self, folder: str, *flags: str) -> Output:
        subcommand = "kustomize" if self.program.name == "kubectl" else "build"
        return self.program.run(subcommand, *flags, "--", folder)


def _with_origins(kustomization: Path) -> dict[str, Any]:
    """Kustomize heeds these two keys only in the outermost kustomization."""
    own: Any = next(iter(load(read_text(kustomization), str(kustomization))), {})
    marks = own.get("buildMetadata") or []
    return {
        "buildMetadata": ["originAnnotations", *marks] if isinstance(marks, list) else marks,
        **({"sortOptions": own["sortOptions"]} if "sortOptions" in own else {}),
    }


def kustomization_in(source: str) -> Path | None:
    """Of a folder, or the file itself."""
    path = Path(source)
    candidates = [path] if path.name in FILE_NAMES else [path / name for name in FILE_NAMES]
    found = (each for each in candidates if source and os.path.isfile(each))  # noqa: PTH113
    return next((each for each in found if read_kustomization(each)), None)


def read_manifests(sources: Sequence[str]) -> ManifestInput:
    """What `check -f` names. A kustomization that is named itself is rendered."""
    return manifest_files.read_manifests(sources, _rendered)


def _rendered(source: str) -> ManifestInput | None:
    if not (file := kustomization_in(source)):
        return None
    found = ((name, shutil.which(name)) for name in ("kustomize", "kubectl"))
    program = next(
        (Program(name, path, environment={"KUBERC": "off"}) for name, path in found if path), None
    )
    if not program:
        return None
    try:
        return ManifestInput(Kustomize(program).build(str(file.parent)))
    except NotRendered as error:
        if not error.needs_a_plugin:
            raise
        flag = "--enable-helm" if "helm" in error.says else "--enable-alpha-plugins"
        command = "kubectl", "kustomize", str(file.parent), flag
        why = "its kustomization runs Helm or a plugin, which kdoctor does not allow"
        return ManifestInput(unrendered=[Unrendered(file.parent, why, command)])


def _at(manifests: list[Manifest], file: str) -> list[Manifest]:
    return [structs.replace(each, location=Location(file, 1)) for each in manifests]


def _traced(manifests: list[Manifest], outer: Path, kustomization: Path) -> list[Manifest]:
    @cache
    def written_in(file: str) -> list[Manifest]:
        with suppress(KdoctorError):
            return read_rendered(read_text(Path(file)), file)
        return []

    def source_of(manifest: Manifest) -> Location:
        metadata = manifest.body["metadata"]
        marks = metadata.get("annotations") or {}
        origin = dict(re.findall(r"(?m)^(\w+): (.+)", marks.pop(_ORIGIN, "")))
        if not marks:
            metadata.pop("annotations", None)
        path = origin.get("path") or origin.get("configuredIn")
        if "repo" in origin or not path or "://" in path:
            return Location(str(kustomization), 1)
        file = os.path.relpath(outer / path.strip("'\""))
        if "path" not in origin:
            return Location(file, _line_of_generator(file, manifest.name))
        # A prefix or a suffix may have been added to its name.
        alike = [each for each in written_in(file) if each.kind == manifest.kind]
        best = max(
            alike,
            key=lambda e: (e.name in manifest.name, len(e.name), e.namespace == manifest.namespace),
            default=None,
        )
        return Location(file, best.location.line if best else 1)

    return [structs.replace(each, location=source_of(each)) for each in manifests]


def _line_of_generator(file: str, name: str) -> int:
    with suppress(KdoctorError):
        text = read_text(Path(file))
        names = re.finditer(r"""\bname: ["']?([\w.-]+)""", text)
        if fitting := [each for each in names if each[1] in name]:
            return line_at(text, max(fitting, key=lambda each: len(each[1])).start())
    return 1
