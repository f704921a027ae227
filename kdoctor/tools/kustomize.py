"""Renders a kustomization, with no plugins, and traces each object back to its source file."""

import os
import re
import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from msgspec import structs

from kdoctor.files import manifests as manifest_files
from kdoctor.files.kustomizations import FILE_NAMES, read_kustomization
from kdoctor.files.manifests import ManifestInput, read_rendered
from kdoctor.files.quick_yaml import load
from kdoctor.files.text import line_at, read_text
from kdoctor.files.yaml_text import as_yaml
from kdoctor.model.errors import KdoctorError
from kdoctor.model.json_fields import mapping
from kdoctor.model.manifest import Manifest, Unrendered
from kdoctor.model.redaction import redact
from kdoctor.model.refs import Location
from kdoctor.model.words import quoted
from kdoctor.tools.command_lines import without_login
from kdoctor.tools.running import TIME_LIMIT_SECONDS, Output, Program

NO_PLUGINS = "its kustomization runs Helm or a plugin, which kdoctor does not allow"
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
        output = self.run(folder)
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
        (outer / FILE_NAMES[0]).write_bytes(as_yaml(kustomization))
        return self.run(str(outer), *flags)

    def run(self, folder: str, *flags: str) -> Output:
        subcommand = "kustomize" if self.program.name == "kubectl" else "build"
        return self.program.run(subcommand, *flags, "--", folder)


def installed_program() -> str | None:
    """The name of the one that is used, where no command says which."""
    return next(filter(shutil.which, ("kustomize", "kubectl")), None)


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
    if not ((file := kustomization_in(source)) and (name := installed_program())):
        return None
    program = replace(Program.find(name, name, TIME_LIMIT_SECONDS), environment={"KUBERC": "off"})
    try:
        return ManifestInput(Kustomize(program).build(str(file.parent)))
    except NotRendered as error:
        if not error.needs_a_plugin:
            raise
        flag = "--enable-helm" if "helm" in error.says else "--enable-alpha-plugins"
        command = "kubectl", "kustomize", str(file.parent), flag
        return ManifestInput(unrendered=[Unrendered(file.parent, NO_PLUGINS, command)])


def _at(manifests: list[Manifest], file: str) -> list[Manifest]:
    return [structs.replace(each, location=Location(file, 1)) for each in manifests]


def _traced(manifests: list[Manifest], outer: Path, kustomization: Path) -> list[Manifest]:
    @cache
    def text_of(file: str) -> str:
        with suppress(KdoctorError):
            return read_text(Path(file))
        return ""

    def source_of(manifest: Manifest) -> Location:
        origin = origin_of(manifest)
        if not origin.path or origin.is_remote:
            return Location(str(kustomization), 1)
        file = os.path.relpath(outer / origin.path)
        find = _line_of_generator if origin.is_generated else line_of
        return Location(file, find(manifest, text_of(file)))

    return [structs.replace(each, location=source_of(each)) for each in manifests]


class Origin(NamedTuple):
    path: str  # from the folder that was built
    is_generated: bool  # then the path is that of the generator's settings
    is_remote: bool


def origin_of(manifest: Manifest, keep: bool = False) -> Origin:
    """It takes the annotation that says so off the object, unless it is to `keep` that."""
    marks = mapping(manifest.body, "metadata.annotations")
    origin = dict(re.findall(r"(?m)^(\w+): (.+)", str(marks.get(_ORIGIN, ""))))
    if not keep and marks.pop(_ORIGIN, None) and not marks:
        del manifest.body["metadata"]["annotations"]
    path = (origin.get("path") or origin.get("configuredIn") or "").strip("'\"")
    return Origin(path, "path" not in origin, "repo" in origin or "://" in path)


def line_of(manifest: Manifest, source: str) -> int:
    """In the text that it was built from. A prefix or a suffix may have been added to its name."""
    alike = _outline(source).get(manifest.kind, {})
    name = manifest.name
    if name not in alike:
        name = max(alike, key=lambda each: (each in manifest.name, len(each)), default="")
    lines = alike.get(name, {})
    return lines.get(manifest.namespace) or next(iter(lines.values()), 1)


@lru_cache(maxsize=256)
def _outline(source: str) -> dict[str, dict[str, dict[str | None, int]]]:
    """The objects' lines, by kind, name and namespace."""
    lines: dict[str, dict[str, dict[str | None, int]]] = {}
    with suppress(KdoctorError):
        for each in read_rendered(source, ""):
            namesakes = lines.setdefault(each.kind, {}).setdefault(each.name, {})
            namesakes.setdefault(each.namespace, each.location.line)
    return lines


def _line_of_generator(manifest: Manifest, source: str) -> int:
    names = re.finditer(r"""\bname: ["']?([\w.-]+)""", source)
    fitting = [each for each in names if each[1] in manifest.name]
    return line_at(source, max(fitting, key=lambda each: len(each[1])).start()) if fitting else 1
