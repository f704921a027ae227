"""Finds the files that a kustomization reads, and builds it from copies of just those."""

import json
import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from msgspec import structs

from kdoctor.files.kustomizations import FILE_NAMES
from kdoctor.files.manifests import read_rendered
from kdoctor.files.quick_yaml import load
from kdoctor.files.yaml_text import as_yaml
from kdoctor.gitops.errors import Broken, Unrenderable, as_failure
from kdoctor.gitops.git import REMOTE
from kdoctor.gitops.trees import File, Files, Tree, is_inside, joined, stage, write
from kdoctor.gitops.workshop import Workshop
from kdoctor.model.errors import KdoctorError
from kdoctor.model.json_fields import items, maps, text
from kdoctor.model.manifest import Manifest
from kdoctor.model.operations import Json
from kdoctor.model.refs import Location
from kdoctor.model.words import quoted
from kdoctor.tools.kustomize import NO_PLUGINS, NotRendered, line_of, origin_of

GENERATED = Location("<generated>", 1)
_FOLDERS = ("resources", "bases", "components")
_PLUGINS = ("generators", "transformers", "validators")
# Any other string may be a path, so that a field that Kustomize has yet to add is safe too.
_NO_PATHS = {
    *("apiversion", "kind", "metadata", "name", "namespace", "nameprefix", "namesuffix", "type"),
    *("labels", "commonlabels", "annotations", "commonannotations", "images", "replicas", "vars"),
    *("literals", "patch", "jsonop", "target", "targets", "source", "sourcevalue", "options"),
    *("fieldspecs", "generatoroptions", "sortoptions", "buildmetadata", "helmcharts"),
}
_URL = re.compile(r"(?i)\w+::|[\w+]+://|[\w.-]+@|github\.com[/:]")


@dataclass
class Build:
    folder: str
    files: Files = field(default_factory=dict)
    kustomizations: dict[str, Json] = field(default_factory=dict)  # as they were understood
    remotes: list[str] = field(default_factory=list)
    problem: Unrenderable | None = None


def kustomization_in(tree: Tree, folder: str) -> str | None:
    return next(filter(tree.files.get, (joined(folder, each) for each in FILE_NAMES)), None)


def read_map(file: File, path: str) -> Json:
    try:
        found = _documents(file.text, path)
    except KdoctorError as error:
        raise Broken(str(error)) from None
    if found and not isinstance(found[0], dict):
        raise Broken(f"{path} is not a YAML map")
    return dict(found[0]) if found else {}


_documents = lru_cache(maxsize=4096)(load)


def plan(tree: Tree, folder: str, kustomization: Json) -> Build:
    """`kustomization` stands in for the folder's own."""
    return _planned(tree, folder, json.dumps(kustomization))


@lru_cache(maxsize=4096)
def _planned(tree: Tree, folder: str, kustomization: str) -> Build:
    walk = _Walk(tree, Build(folder))
    own = kustomization_in(tree, folder) or joined(folder, FILE_NAMES[0])
    walk.visit(own, json.loads(kustomization))
    return walk.build


def likely_inputs(tree: Tree, folder: str) -> Files:
    """Of a folder that cannot be rendered: its files, and those that its kustomizations read."""
    walk, own = _Walk(tree, Build(folder)), tree.under(folder)
    for path in (each for each in own if posixpath.basename(each) in FILE_NAMES):
        walk.visit(path)
    return own | walk.build.files


@dataclass
class _Walk:
    """It goes on after a problem, since all the files decide whether the change touches it."""

    tree: Tree
    build: Build

    def visit(self, path: str, body: Json | None = None, configures: str | None = None) -> None:
        """With `configures`, it yields settings of plugins, whose paths start at that folder."""
        if path in self.tree.files:
            self.build.files[path] = self.tree.files[path]
        if path in self.build.kustomizations and configures is None:
            return
        try:
            body = read_map(self.tree.files[path], path) if body is None else body
        except Broken as error:
            self.build.problem = self.build.problem or error
            return
        self.build.kustomizations[path], folder = body, posixpath.dirname(path) or "."
        if "helmCharts" in body:
            self._charts(folder, body)
        for key, value in body.items():
            field = key.casefold()  # as Go reads JSON
            if configures is not None and field not in ("apiversion", "kind", "resources"):
                self._refuse(f"{path} changes the settings of a Kustomize plugin")
            for each in _strings({key: value}):
                if field in _PLUGINS:
                    self._plugin(folder, each, folder)
                elif configures is not None:
                    self._plugin(folder, each, configures, may_be_a_folder=False)
                else:
                    self._path(folder, each, field in _FOLDERS)

    def _path(self, folder: str, written: str, may_be_a_folder: bool = False) -> None:
        for each in dict.fromkeys((written, written.partition("=")[2] or written)):
            path = joined(folder, each)
            self.build.files |= self.tree.in_the_way(path)
            if _URL.match(each):
                self.build.remotes.append(each)
                is_remote = REMOTE.fullmatch(each.removeprefix("git::")) or each[:6] == "github"
                if not is_remote or "=-" in each or "=%" in each:
                    self._refuse("a kustomization has a URL that is neither https nor ssh")
            if not is_inside(path):
                self._refuse(f"the kustomization in {folder} names a path outside the repository")
            elif path in self.tree.files:
                self.build.files[path] = self.tree.files[path]
            elif may_be_a_folder and (inner := kustomization_in(self.tree, path)):
                self.visit(inner)

    def _charts(self, folder: str, body: Json) -> None:
        """They are never rendered, but a change to one of them or to its values touches it."""
        for home in (".", text(body, "helmGlobals.chartHome")):
            self.build.files |= self.tree.under(joined(folder, home))
        for chart in maps(body, "helmCharts"):
            paths = _strings([chart.get("valuesFile"), chart.get("additionalValuesFiles")])
            for path in filter(self.tree.files.get, (joined(folder, each) for each in paths)):
                self.build.files[path] = self.tree.files[path]

    def _plugin(self, folder: str, written: str, home: str, may_be_a_folder: bool = True) -> None:
        path = joined(folder, written)
        self._path(folder, written)
        inner = kustomization_in(self.tree, path)
        if inner and may_be_a_folder:
            self.visit(inner, configures=home)
            return
        settings = self.tree.files[path].text if path in self.tree.files else written
        try:
            documents = _documents(settings, path)
        except KdoctorError:
            documents = None
        # Parsers disagree on which of two merged keys counts.
        if inner or _URL.match(written) or documents is None or "<<" in settings:
            self._refuse(f"kdoctor cannot tell which files a plugin of {folder} reads")
        for each in _strings([each for each in documents or () if not isinstance(each, str)]):
            self._path(home, each)

    def _refuse(self, why: str) -> None:
        self.build.problem = self.build.problem or Unrenderable(why)


def _strings(node: Any) -> Iterator[str]:
    if isinstance(node, str) and node:
        yield node
    elif isinstance(node, list):
        for each in node:
            yield from _strings(each)
    elif isinstance(node, dict):
        yield from _strings([e for key, e in node.items() if key.casefold() not in _NO_PATHS])


def run(shop: Workshop, build: Build, is_restricted: bool = False) -> str:
    """The YAML, in which each object says where it comes from."""
    if build.problem:
        raise build.problem
    (top, body), *others = build.kustomizations.items()
    if body.get("resources") == [] and not any(
        each for k, each in body.items() if k != "namespace"
    ):
        return ""
    body = body | {"buildMetadata": [*items(body, "buildMetadata"), "originAnnotations"]}
    kustomize = shop.kustomize()
    flags = () if is_restricted else ("--load-restrictor=LoadRestrictionsNone",)
    with shop.folder() as root:
        stage(build.files, root)
        write(((path, as_yaml(each)) for path, each in ((top, body), *others)), root)
        output = kustomize.run(str(root / build.folder), *flags)
    if not output.code:
        return output.out
    failure = NotRendered(build.folder, output)
    if failure.needs_a_plugin:
        raise Unrenderable(NO_PLUGINS)
    if any("ENC[AES256_GCM" in each.text[:200] for each in build.files.values()):
        raise Unrenderable("it has a file that is wholly encrypted with SOPS")
    says = quoted(failure.says.replace(f"{root}/", ""))
    raise (Unrenderable if build.remotes else Broken)(f"Kustomize says {says}")


def objects_of(output: str, build: Build) -> tuple[Manifest, ...]:
    """Each at the file of the checkout that it comes from."""
    try:
        manifests = read_rendered(output, "the rendering")
    except KdoctorError as error:
        raise as_failure(error) from None
    keeps_origins = "originAnnotations" in items(
        next(iter(build.kustomizations.values())), "buildMetadata"
    )

    def traced(manifest: Manifest) -> Manifest:
        origin = origin_of(manifest, keeps_origins)
        file = None if origin.is_remote else build.files.get(joined(build.folder, origin.path))
        if not (file and file.origin):
            return structs.replace(manifest, location=GENERATED)
        line = line_of(manifest, file.text)
        return structs.replace(manifest, location=Location(file.origin, line))

    return tuple(map(traced, manifests))


def with_images(body: Json, images: list[Any]) -> Json:
    """What an image does not set stays as the kustomization has it."""
    by_name = {text(each, "name"): each for each in maps(body, "images")}
    for each in (each for each in images if isinstance(each, dict)):
        old = by_name.get(text(each, "name"), {})
        if each.get("newTag") or each.get("digest"):
            old = {key: value for key, value in old.items() if key not in ("newTag", "digest")}
        by_name[text(each, "name")] = old | {key: value for key, value in each.items() if value}
    return body | {"images": list(by_name.values())} if images else body
