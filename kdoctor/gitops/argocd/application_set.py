"""What an ApplicationSet makes, or else whether a change can alter that."""

import re
from collections.abc import Iterator
from typing import Any

from kdoctor.gitops.argocd.application import sources_of
from kdoctor.gitops.argocd.generators import applications_of, directories_of
from kdoctor.gitops.errors import Unrenderable
from kdoctor.gitops.git import address_of
from kdoctor.gitops.recipes import Recipe, Rendering
from kdoctor.gitops.trees import glob, joined
from kdoctor.model.json_fields import at, items, mapping, text
from kdoctor.model.manifest import Manifest
from kdoctor.model.operations import Json


def plan(recipe: Recipe) -> None:
    """With a cluster it is never rendered, since the Applications that it has made are there."""
    catalog = recipe.catalog
    if catalog.cluster:
        _note_what_generators_find(recipe)
        raise Unrenderable(
            "its generators or its template change, and only Argo CD can tell which Applications "
            "come of that. See `argocd appset generate`"
        )
    try:
        made = applications_of(recipe)
    except Unrenderable as error:
        _note_what_generators_find(recipe)
        _note_what_it_may_deploy(recipe)
        raise Unrenderable(
            f"{error}, so only the cluster knows its Applications. Drop --offline"
        ) from None
    recipe.note(made)
    for source in (each for body in made for each in sources_of(body["spec"])):
        if text(source, "path") and address_of(text(source, "repoURL")) in catalog.own_urls:
            # A deployer in there is no root. A change in there does not touch the set itself.
            recipe.files += catalog.tree.under(joined(".", text(source, "path"))).values()
    rendering = Rendering(tuple(Manifest(each, recipe.definition.location) for each in made))
    recipe.render = lambda: rendering


def _note_what_generators_find(recipe: Recipe) -> None:
    for git in _git_generators(recipe.spec):
        if address_of(text(git, "repoURL")) in recipe.catalog.own_urls:
            recipe.note(directories_of(git, recipe.catalog.tree))
            for each in items(git, "files"):
                _reads(recipe, glob(text(each, "path"), ".*"))


def _note_what_it_may_deploy(recipe: Recipe) -> None:
    found = [
        text(e, "path") for git in _git_generators(recipe.spec) for e in items(git, "directories")
    ]
    for source in sources_of(mapping(recipe.spec, "template.spec")):
        values = (re.sub(r"^\$\w+/", "", str(each)) for each in items(source, "helm.valueFiles"))
        for path in filter(None, (text(source, "path"), *values)):
            path = re.sub(r"\{\{.*?\}\}", "**", path).removeprefix("./").rstrip("/")
            for pattern in found if found and path == "**" else [path]:
                _reads(recipe, glob(f"{pattern}{{,/**}}"))


def _reads(recipe: Recipe, pattern: re.Pattern[str]) -> None:
    files = recipe.catalog.tree.files.items()
    recipe.reads({p: e for p, e in files if pattern.fullmatch(p) and not p.endswith(".md")})


def _git_generators(node: Any) -> Iterator[Json]:
    for each in items(node, "generators"):
        yield from filter(None, [mapping(each, "git")])
        for nested in ("matrix", "merge"):
            yield from _git_generators(at(each, nested))
