"""The Applications that list, Git and matrix generators make. After applicationset/ in Argo CD."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import Any

from kdoctor.files.quick_yaml import load
from kdoctor.gitops.errors import Unrenderable
from kdoctor.gitops.kinds import APPLICATION
from kdoctor.gitops.recipes import Recipe
from kdoctor.gitops.sources import git_source
from kdoctor.gitops.trees import Tree, glob
from kdoctor.model.errors import KdoctorError
from kdoctor.model.json_fields import at, items, mapping, merged, text
from kdoctor.model.operations import Json

_MOST = 5_000
_ACTION = re.compile(r"(?s)\{\{\s*(.*?)\s*\}\}")
_GO_FIELD = re.compile(r"\.([\w.]+)|index \.([\w.]+) (\d+)")
_KNOWN_SETTINGS = {
    "list": {"elements"},
    "git": {"repoURL", "revision", "directories", "files", "pathParamPrefix", "values"}
    | {"requeueAfterSeconds"},
    "matrix": {"generators"},
}


def applications_of(recipe: Recipe) -> list[Json]:
    """Raises Unrenderable for all that it cannot work out exactly."""
    spec = recipe.spec
    if spec.get("templatePatch") or text(spec, "syncPolicy.applicationsSync") not in ("", "sync"):
        raise Unrenderable("it has a templatePatch or an applicationsSync policy")
    expansion, found = _Expansion(recipe, bool(spec.get("goTemplate"))), dict[str, Json]()
    for parameters in (p for e in items(spec, "generators") for p in expansion.parameters(e)):
        made = expansion.filled(mapping(spec, "template"), parameters)
        metadata = mapping(made, "metadata") | {"namespace": recipe.home}
        if not (metadata.get("finalizers") or at(spec, "syncPolicy.preserveResourcesOnDeletion")):
            metadata["finalizers"] = ["resources-finalizer.argocd.argoproj.io"]
        if not (name := text(metadata, "name")) or name in found or len(found) == _MOST:
            raise Unrenderable("its Applications are too many, or lack names of their own")
        header = {"apiVersion": f"{APPLICATION[0]}/v1alpha1", "kind": APPLICATION[1]}
        found[name] = {**header, "metadata": metadata, "spec": mapping(made, "spec")}
    return list(found.values())


def directories_of(git: Json, tree: Tree) -> list[str]:
    """Argo CD passes over hidden folders."""
    folders = {each for path in tree.files for each in _folders_above(path)}
    included, excluded = set[str](), set[str]()
    for each in items(git, "directories"):
        matching = filter(glob(text(each, "path").replace("**", "*")).fullmatch, folders)
        (excluded if at(each, "exclude") else included).update(matching)
    return sorted(each for each in included - excluded if "/." not in f"/{each}")


@dataclass
class _Expansion:
    recipe: Recipe
    is_go: bool  # parameters are nested, and not keys with dots

    def parameters(self, generator: Any) -> Iterator[Json]:
        kind = " and ".join(sorted(generator)) if isinstance(generator, dict) else "wrong"
        settings = mapping(generator, kind)
        if kind not in _KNOWN_SETTINGS:
            raise Unrenderable(f"it has a {kind} generator")
        if others := [e for e in settings.keys() - _KNOWN_SETTINGS[kind] if settings[e]]:
            raise Unrenderable(f"its {kind} generator has {min(others)}")
        if kind == "list":
            yield from map(self._spelled, items(settings, "elements"))
        elif kind == "git":
            yield from self._of_git(settings)
        elif len(pair := items(settings, "generators")) != 2 or "{{" in str(pair[1]):
            raise Unrenderable("one generator of its matrix depends on the other")
        else:
            yield from (merged(b, a) for a, b in product(*map(self.parameters, pair)))

    def filled(self, node: Any, parameters: Json) -> Any:
        if isinstance(node, dict):
            return {self.filled(k, parameters): self.filled(e, parameters) for k, e in node.items()}
        if isinstance(node, list):
            return [self.filled(each, parameters) for each in node]
        if not isinstance(node, str):
            return node
        return _ACTION.sub(lambda each: self._value(each, parameters), node)

    def _value(self, action: re.Match[str], parameters: Json) -> str:
        value = parameters.get(action[1], action[0])
        if self.is_go:
            field = _GO_FIELD.fullmatch(action[1])
            value = at(parameters, field[1] or field[2]) if field else None
            if field and field[3]:
                value = next(iter(items(parameters, field[2])[int(field[3]) :]), None)
        if isinstance(value, bool):
            return str(value).lower()
        if not (isinstance(value, str) or (isinstance(value, int) and abs(value) < 10**6)):
            raise Unrenderable("its template does more than insert parameters")
        return str(value)

    def _of_git(self, git: Json) -> Iterator[Json]:
        source = git_source(self.recipe, text(git, "repoURL"), text(git, "revision"))
        if not source.is_at_hand:
            raise Unrenderable("its generator reads another repository, a tag or a commit")
        tree, prefix = source.tree(), text(git, "pathParamPrefix")
        found: list[tuple[Json, str, str]] = [({}, each, "") for each in directories_of(git, tree)]
        for own, folder, name in found if git.get("directories") else self._files(git, tree):
            place = self._place(folder, name)
            parameters = self._spelled(own) | self._spelled({prefix: place} if prefix else place)
            values = self.filled(mapping(git, "values"), parameters)
            yield parameters | self._spelled({"values": values} if values else {})

    def _files(self, git: Json, tree: Tree) -> Iterator[tuple[Json, str, str]]:
        included, excluded = set[str](), set[str]()
        for each in items(git, "files"):
            matching = filter(glob(text(each, "path"), ".*").fullmatch, tree.files)
            (excluded if at(each, "exclude") else included).update(matching)
        for path in sorted(included - excluded):
            self.recipe.reads({path: tree.files[path]})
            try:
                content = next(iter(load(tree.files[path].text, path)), None) or {}
            except KdoctorError:
                content = None
            for each in content if isinstance(content, list) else [content]:
                if not isinstance(each, dict) or tree.files[path].problem:
                    raise Unrenderable(f"{path} is not a YAML map")
                yield each, posixpath.dirname(path) or ".", posixpath.basename(path)

    def _place(self, folder: str, file: str) -> Json:
        names = {"basename": posixpath.basename(folder), **({"filename": file} if file else {})}
        for key, name in list(names.items()):
            names[f"{key}Normalized"] = re.sub("[^-a-z0-9.]", "-", name.lower())[:253].strip("-.")
        if self.is_go:
            return {"path": {"path": folder, "segments": folder.split("/"), **names}}
        segments = {f"path[{n}]": each for n, each in enumerate(folder.split("/"))}
        return {"path": folder, **segments, **{f"path.{key}": e for key, e in names.items()}}

    def _spelled(self, parameters: Any) -> Json:
        if not isinstance(parameters, dict):
            raise Unrenderable("an element of its list is not a map")
        return parameters if self.is_go else dict(_flattened(parameters, ""))


def _flattened(node: Json | list[Any], prefix: str) -> Iterator[tuple[str, Any]]:
    for key, each in node.items() if isinstance(node, dict) else enumerate(node):
        if isinstance(each, dict | list):
            yield from _flattened(each, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", each


def _folders_above(path: str) -> Iterator[str]:
    while path := posixpath.dirname(path):
        yield path
