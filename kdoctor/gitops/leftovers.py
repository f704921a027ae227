"""Changed files that no installation is known to read."""

from collections.abc import Iterator, Sequence

from kdoctor.gitops.kinds import KUSTOMIZATION, type_of, written
from kdoctor.gitops.roots import fault_in
from kdoctor.gitops.secrecy import sayable
from kdoctor.gitops.survey import Survey, may_define_others
from kdoctor.gitops.trees import is_yaml
from kdoctor.model.findings import Unread
from kdoctor.model.json_fields import text
from kdoctor.model.words import some


def unclaimed(surveys: Sequence[Survey]) -> list[str]:
    sides = [side for each in surveys for side in (each.old, each.new) if side]
    recipes = [each for side in sides for each in side.recipes.values()]
    read = {file.origin for each in recipes for file in each.files}
    read |= {each.location.file for side in sides for each in side.seeds.values()}
    changed = surveys[0].changed_files - read
    return sorted(e for e in changed if is_yaml(e) and not e.startswith("."))


def gaps(surveys: Sequence[Survey]) -> Iterator[Unread]:
    """If an untouched parent fails to render, they may well be its children's."""
    first, files = surveys[0], unclaimed(surveys)
    for path in () if first.new.catalog.cluster else files:
        if fault := fault_in(first.new.catalog.tree, path):
            yield Unread(path, "unrendered", fault)
    yield from () if first.new.catalog.cluster else _maybe_in_an_artifact(surveys, files)
    for survey in surveys if files else ():
        for ref, recipe in survey.new.recipes.items():
            is_a_parent = may_define_others(recipe) and not survey.is_touched(ref)
            if is_a_parent and (error := sayable(survey.new, survey.twins[survey.new], ref).error):
                why = f"what it defines may deploy {some(files)}, but {error}"
                yield Unread(written(ref), "unrendered", why)


def _maybe_in_an_artifact(surveys: Sequence[Survey], files: list[str]) -> Iterator[Unread]:
    """A pipeline may push any folder of the checkout there."""
    trees = [side.catalog.tree.files for side in (surveys[0].old, surveys[0].new) if side]
    manifests = [e for e in files if any(e in each and "kind:" in each[e].text for each in trees)]
    for ref, recipe in (pair for each in surveys for pair in each.new.recipes.items()):
        kind = text(recipe.spec, "sourceRef.kind")
        if manifests and type_of(ref) == KUSTOMIZATION and kind in ("OCIRepository", "Bucket"):
            why = f"its {kind} may be made of {some(manifests)}, which nothing else reads"
            yield Unread(written(ref), "unrendered", why)
            return
