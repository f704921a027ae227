"""One version of the repository: its installations, as far as they are known yet."""

from dataclasses import dataclass, field

from kdoctor.gitops.argocd import application, application_set
from kdoctor.gitops.catalog import Catalog
from kdoctor.gitops.errors import Unrenderable
from kdoctor.gitops.flux import helm_release, kustomization
from kdoctor.gitops.kinds import (
    APPLICATION,
    APPLICATION_SET,
    DEPLOYERS,
    HELM_RELEASE,
    KUSTOMIZATION,
    type_of,
)
from kdoctor.gitops.recipes import Recipe, Rendering
from kdoctor.gitops.workshop import Workshop
from kdoctor.model.json_fields import text
from kdoctor.model.manifest import Manifest
from kdoctor.model.refs import ObjectRef

_TOO_DEEP = Unrenderable("its kustomizations are nested too deeply")
_PLANNERS = {
    KUSTOMIZATION: kustomization.plan,
    HELM_RELEASE: helm_release.plan,
    APPLICATION: application.plan,
    APPLICATION_SET: application_set.plan,
}


@dataclass(eq=False)
class Side:
    catalog: Catalog
    seeds: dict[ObjectRef, Manifest]  # what is there, though nothing renders it
    roots: dict[ObjectRef, Manifest]  # live deployers that no part of the checkout manages
    recipes: dict[ObjectRef, Recipe] = field(default_factory=dict)
    renderings: dict[ObjectRef, Rendering] = field(default_factory=dict)
    _last_good: dict[ObjectRef, Rendering] = field(default_factory=dict)

    def collect(self, shop: Workshop, fallback: "Side | None") -> None:
        """What fails is taken to define what it did in an earlier round, or on the other side."""
        catalog = self.catalog
        objects, makers, rendered = dict(self.seeds), {}, set()
        reached = [each for each in (*self.seeds, *self.roots) if type_of(each) in DEPLOYERS]
        for ref in reached:  # which grows
            done = self.renderings.get(ref)
            if done and done.error:
                done = self._last_good.get(ref) or (
                    fallback.renderings.get(ref) if fallback else None
                )
            if not done or done.error or ref in rendered:
                continue
            rendered.add(ref)
            self._last_good[ref] = done
            home = home_of(objects.get(ref) or self.roots[ref], ref)
            for each in done.manifests:
                objects[own := each.ref(home)], makers[own] = each, ref
                if type_of(own) in DEPLOYERS:
                    reached.append(own)
        catalog.objects, catalog.makers, catalog.rendered = objects, makers, rendered
        definitions = {
            ref: objects.get(ref) or self.roots[ref]
            for ref in reached
            if ref in objects or catalog.find(ref) or self._manages_itself(ref)
        }
        self.recipes = {ref: planned(ref, e, catalog, shop) for ref, e in definitions.items()}

    def _manages_itself(self, ref: ObjectRef) -> bool:
        cluster = self.catalog.cluster
        return bool(cluster and cluster.manager_of(self.roots[ref]) == ref)


def home_of(definition: Manifest, ref: ObjectRef) -> str | None:
    """Where its objects go that name no namespace."""
    target = (
        text(definition.body, f"spec.{e}") for e in ("targetNamespace", "destination.namespace")
    )
    return next(filter(None, target), ref.namespace)


def planned(ref: ObjectRef, definition: Manifest, catalog: Catalog, shop: Workshop) -> Recipe:
    recipe = Recipe(ref, definition, catalog, shop)
    recipe.note_spec(recipe.spec)
    try:
        _PLANNERS[type_of(ref)](recipe)
        if "sops" in definition.body and "ENC[" in str(recipe.spec):
            raise Unrenderable("its spec is encrypted with SOPS")
    except (Unrenderable, RecursionError) as error:
        failure = Rendering(error=error if isinstance(error, Unrenderable) else _TOO_DEEP)
        recipe.note(str(error))
        recipe.render = lambda: failure
    return recipe
