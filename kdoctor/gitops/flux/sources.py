"""The files in the artifact of a Flux source."""

import posixpath
from functools import lru_cache

from pathspec import GitIgnoreSpec

from kdoctor.gitops.errors import Broken, Unrenderable
from kdoctor.gitops.kinds import GENERATOR, SOURCES
from kdoctor.gitops.recipes import Recipe
from kdoctor.gitops.sources import Source, git_source
from kdoctor.gitops.trees import Files, Tree, glob, joined, relative, within
from kdoctor.model.json_fields import items, mapping, text
from kdoctor.model.operations import Json
from kdoctor.model.refs import ObjectRef

# From sourceignore/sourceignore.go in github.com/fluxcd/pkg.
_OF_GIT = (".git/", ".gitignore", ".gitmodules", ".gitattributes")
_BY_DEFAULT = (
    *("*.jpg", "*.jpeg", "*.gif", "*.png", "*.wmv", "*.flv", "*.tar.gz", "*.zip", ".github/"),
    *(".circleci/", ".travis.yml", ".gitlab-ci.yml", "appveyor.yml", ".drone.yml"),
    *("cloudbuild.yaml", "codeship-services.yml", "codeship-steps.yml"),
    *(".goreleaser.yml", ".sops.yaml", ".flux.yaml"),
)
_MOST_DEPTH = 4


def source_ref(reference: Json, home: str) -> ObjectRef:
    namespace = text(reference, "namespace") or home
    return ObjectRef(SOURCES, text(reference, "kind"), namespace, text(reference, "name"))


def spec_of(recipe: Recipe, ref: ObjectRef) -> Json:
    if not (found := recipe.find(ref)):
        before = recipe.catalog.before
        if before and ref in before.objects:
            raise Broken(f"the change deletes its source {ref}")
        nor = " or the cluster" if recipe.catalog.cluster else ""
        raise Unrenderable(f"its source {ref} is not in the repository{nor}")
    return mapping(found.body, "spec")


def artifact(recipe: Recipe, ref: ObjectRef, depth: int = 0, folder: str = ".") -> Source:
    """Offline, a source that is not in Git is the checkout, if its name or `folder` suggest so."""
    catalog = recipe.catalog
    if depth > _MOST_DEPTH:
        raise Broken(f"its sources form a cycle through {ref}")
    if ref.kind == "ExternalArtifact":
        return _generated(recipe, ref, depth)
    trees = (each.tree for each in (catalog, catalog.before) if each)
    fits = folder != "." and any(each.under(folder) for each in trees)
    is_known = (
        catalog.cluster or recipe.find(ref) or (catalog.before and ref in catalog.before.objects)
    )
    if ref.kind == "GitRepository" and (ref.name in ("", "flux-system") or fits) and not is_known:
        return Source(lambda: _archived(catalog.tree, None, (), True), True)
    spec = spec_of(recipe, ref)
    if ref.kind != "GitRepository":
        recipe.note_spec(spec)
        raise Unrenderable(f"kdoctor does not fetch the files of {ref}")
    if semver := text(spec, "ref.semver"):
        recipe.note(semver, text(spec, "url"))
        raise Unrenderable(f"{ref} follows a range of tags, which kdoctor does not resolve")
    return _of_git(recipe, ref, spec, depth)


def _of_git(recipe: Recipe, ref: ObjectRef, spec: Json, depth: int) -> Source:
    pin = text(spec, "ref.commit") or text(spec, "ref.name") or text(spec, "ref.tag")
    is_branch = not pin or pin.startswith("refs/heads/")
    own = git_source(
        recipe, text(spec, "url"), pin or text(spec, "ref.branch") or "master", is_branch
    )
    ignore = text(spec, "ignore") if "ignore" in spec else None
    sparse = tuple(within(".", str(each)) for each in items(spec, "sparseCheckout"))
    included = [
        (each, artifact(recipe, source_ref(reference, ref.namespace or ""), depth + 1))
        for each in items(spec, "include")
        for reference in [{"kind": ref.kind, "name": text(each, "repository.name")}]
    ]
    if not own.is_at_hand:
        recipe.note(ignore, sparse, items(spec, "include"))
        for each, source in included:
            if source.is_at_hand:
                recipe.reads(source.tree().under(within(".", text(each, "fromPath"))))

    def tree() -> Tree:
        files: Files = {}
        for each, source in included:
            start = within(".", text(each, "fromPath"))
            to = within(".", text(each, "toPath") or text(each, "repository.name"))
            files |= {
                joined(to, relative(p, start)): e for p, e in source.tree().under(start).items()
            }
        archived = _archived(own.tree(), ignore, sparse, bool(spec.get("recurseSubmodules")))
        return Tree(archived.files | files) if files else archived

    return Source(tree, own.is_at_hand)


@lru_cache(maxsize=32)
def _archived(
    tree: Tree, ignore: str | None, sparse: tuple[str, ...], with_submodules: bool
) -> Tree:
    """Flux leaves out links and what is ignored. Rules of one's own replace the default ones."""
    rules = [
        _from_the_top(line, posixpath.dirname(path))
        for path in sorted(tree.files, key=lambda each: each.count("/"))
        if posixpath.basename(path) == ".sourceignore"
        for line in tree.files[path].text.splitlines()
        if line.strip() and not line.startswith("#")
    ]
    rules += [each for each in (ignore or "").splitlines() if each.strip() and each[0] != "#"]
    try:
        ignored = GitIgnoreSpec.from_lines([*_OF_GIT, *(rules or _BY_DEFAULT)])
    except ValueError:
        raise Unrenderable("its source has a rule to ignore files that is not valid") from None
    files = {p: e for top in sparse or ["."] for p, e in tree.under(top).items() if not e.is_link}
    return Tree(
        {
            path: each
            for path, each in files.items()
            if with_submodules or not each.is_submodule
            if not ignored.match_file(path.encode(errors="replace").decode())  # it takes only UTF-8
        }
    )


def _from_the_top(rule: str, folder: str) -> str:
    sign, rule = ("!", rule[1:]) if rule.startswith("!") else ("", rule)
    between = "" if "/" in rule.rstrip("/") else "**/"
    return f"{sign}{folder}/{between}{rule.lstrip('/')}" if folder else sign + rule


def _generated(recipe: Recipe, ref: ObjectRef, depth: int) -> Source:
    """An ArtifactGenerator copies files out of other sources."""
    recipe.found[ObjectRef(*GENERATOR, ref.namespace, ref.name)] = None
    for address, generator in recipe.catalog.all_of(*GENERATOR).items():
        for each in items(generator.body, "spec.artifacts"):
            if (address.namespace, text(each, "name")) == (ref.namespace, ref.name):
                recipe.found[address] = generator
                sources = {
                    text(e, "alias"): artifact(
                        recipe, source_ref(e, ref.namespace or ""), depth + 1
                    )
                    for e in items(generator.body, "spec.sources")
                    if any(
                        text(c, "from").startswith(f"@{text(e, 'alias')}/")
                        for c in items(each, "copy")
                    )
                }
                copies = items(each, "copy")
                is_at_hand = any(source.is_at_hand for source in sources.values())
                recipe.note([] if is_at_hand else copies)
                return Source(lambda: _copied(recipe, copies, sources), is_at_hand)  # noqa: B023
    raise Unrenderable(f"no ArtifactGenerator makes its source {ref}")


def _copied(recipe: Recipe, copies: list[Json], sources: dict[str, Source]) -> Tree:
    files: Files = {}
    for each in copies:
        alias, _, pattern = text(each, "from").removeprefix("@").partition("/")
        if alias not in sources:
            raise Broken(f"its ArtifactGenerator has no source {alias}")
        to, tree = text(each, "to").removeprefix("@artifact/"), sources[alias].tree()
        start = within(".", pattern.removesuffix("**"))
        if pattern.endswith("**") and tree.under(start):
            found = {relative(path, start): file for path, file in tree.under(start).items()}
        elif start in tree.files:
            found = {posixpath.basename(start) if to[-1:] in "/" else ".": tree.files[start]}
        elif tree.under(start):
            above = posixpath.dirname(start) or "."
            found = {relative(path, above): file for path, file in tree.under(start).items()}
        else:
            found = {p: file for p, file in tree.files.items() if glob(pattern).fullmatch(p)}
        excluded = [glob(f"**/{rule}") for rule in items(each, "exclude")]
        found = {p: file for p, file in found.items() if not any(e.fullmatch(p) for e in excluded)}
        if text(each, "strategy") not in ("", "Overwrite"):
            recipe.reads(files | found)
            recipe.note(copies)
            raise Unrenderable("its ArtifactGenerator merges or extracts files")
        files |= {within(".", f"{to}/{path}"): file for path, file in found.items()}
    return Tree(files)
