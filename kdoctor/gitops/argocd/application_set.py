"""Whether a change can alter which Applications an ApplicationSet makes, or their specs."""

import posixpath
import re
from collections.abc import Iterator
from typing import Any

from kdoctor.gitops.argocd.application import sources_of
from kdoctor.gitops.errors import Unrenderable
from kdoctor.gitops.fields import at, glob, items, mapping, text
from kdoctor.gitops.git import address_of
from kdoctor.gitops.recipes import Recipe
from kdoctor.model.operations import Json


def plan(recipe: Recipe) -> None:
    """It is never rendered. The Applications that it has made are in the cluster."""
    catalog = recipe.catalog
    for git in _git_generators(recipe.spec):
        if address_of(text(git, "repoURL")) not in catalog.own_urls:
            continue
        folders = {each for path in catalog.tree.files for each in _folders_above(path)}
        for each in items(git, "directories"):
            recipe.note(sorted(filter(glob(text(each, "path")).fullmatch, folders)))
        for each in items(git, "files"):
            _reads(recipe, glob(text(each, "path"), ".*"))
    if catalog.cluster:
        raise Unrenderable(
            "its generators or its template change, and only Argo CD can tell which Applications "
            "come of that. See `argocd appset generate`"
        )
    found = [
        text(e, "path") for git in _git_generators(recipe.spec) for e in items(git, "directories")
    ]
    for source in sources_of(mapping(recipe.spec, "template.spec")):
        values = (re.sub(r"^\$\w+/", "", str(each)) for each in items(source, "helm.valueFiles"))
        for path in filter(None, (text(source, "path"), *values)):
            path = re.sub(r"\{\{.*?\}\}", "**", path).removeprefix("./").rstrip("/")
            for pattern in found if found and path == "**" else [path]:
                _reads(recipe, glob(f"{pattern}{{,/**}}"))
    raise Unrenderable("only the cluster knows which Applications it makes (--offline)")


def _reads(recipe: Recipe, pattern: re.Pattern[str]) -> None:
    files = recipe.catalog.tree.files.items()
    recipe.reads({p: e for p, e in files if pattern.fullmatch(p) and not p.endswith(".md")})


def _folders_above(path: str) -> Iterator[str]:
    while path := posixpath.dirname(path):
        yield path


def _git_generators(node: Any) -> Iterator[Json]:
    for each in items(node, "generators"):
        yield from filter(None, [mapping(each, "git")])
        for nested in ("matrix", "merge"):
            yield from _git_generators(at(each, nested))
