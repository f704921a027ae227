"""Which Kustomizations are certain to apply a commit before another one does."""

from collections.abc import Iterator

from kdoctor.gitops.comparison import Difference, depends_on
from kdoctor.gitops.flux.sources import source_ref
from kdoctor.gitops.kinds import KUSTOMIZATION, type_of
from kdoctor.gitops.recipes import Recipe
from kdoctor.gitops.survey import Survey
from kdoctor.model.json_fields import at, items, mapping
from kdoctor.model.refs import ObjectRef


def applied_earlier(survey: Survey, each: Difference) -> Iterator[ObjectRef]:
    """Flux waits for the revision only where both have one source.

    A commit can overtake a change to either spec or to their variables, so there may be none.
    """
    if type_of(each.ref) != KUSTOMIZATION or not (each.new and _is_steady(survey, each.ref)):
        return
    waits_for, cluster = items(each.new.spec, "dependsOn"), survey.new.catalog.cluster
    live = cluster.deployers.get(each.ref) if cluster else each.definition
    if not live or at(live.body, "spec.dependsOn") != waits_for:
        return
    for ref, entry in zip(depends_on(survey, each.ref), waits_for, strict=True):
        if _is_steady(survey, ref) and not at(entry, "readyExpr"):
            first = survey.new.recipes[ref]
            if _source(first) == _source(each.new) and not first.spec.get("kubeConfig"):
                yield ref


def _is_steady(survey: Survey, ref: ObjectRef) -> bool:
    old, new = survey.old and survey.old.recipes.get(ref), survey.new.recipes.get(ref)
    return bool(old and new and _settings(old) == _settings(new))


def _settings(recipe: Recipe) -> list[object]:
    return [recipe.spec, *(each and each.body for each in recipe.found.values())]


def _source(recipe: Recipe) -> ObjectRef:
    return source_ref(mapping(recipe.spec, "sourceRef"), recipe.home)
