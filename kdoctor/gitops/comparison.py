"""The installations that differ between the two sides."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

from kdoctor.facts.installations.tools import as_parent
from kdoctor.gitops.errors import Unrenderable
from kdoctor.gitops.kinds import APPLICATION_SET, type_of
from kdoctor.gitops.recipes import Recipe, Rendering
from kdoctor.gitops.secrecy import sayable
from kdoctor.gitops.side import Side, home_of, planned
from kdoctor.gitops.survey import Survey
from kdoctor.model.grouping import reach
from kdoctor.model.json_fields import at, items, text
from kdoctor.model.manifest import Manifest
from kdoctor.model.refs import Key, ObjectRef

_HERE = ("", "in-cluster", "https://kubernetes.default.svc")


@dataclass(frozen=True, eq=False)
class Difference:
    ref: ObjectRef
    old: Recipe | None  # without a base, of the live object
    new: Recipe | None
    before: Rendering | None  # None without a base
    after: Rendering
    maker: ObjectRef | None  # the installation that defines it

    @property
    def action(self) -> Literal["install", "upgrade", "remove"]:
        return "remove" if not self.new else "upgrade" if self.old else "install"

    @property
    def definition(self) -> Manifest:
        recipe = self.new or self.old
        assert recipe
        return recipe.definition

    @property
    def destination(self) -> str:
        """Empty for the cluster that its controller runs in."""
        spec = at(self.definition.body, "spec")
        server = text(spec, "destination.server").rstrip("/").removesuffix(":443")
        named = str(at(spec, "kubeConfig") or server or text(spec, "destination.name"))
        return "" if named in _HERE else named

    @cached_property
    def objects(self) -> dict[Key, Manifest]:
        return _by_key(self.new, self.after)

    @cached_property
    def old_objects(self) -> dict[Key, Manifest]:
        return _by_key(self.old, self.before)

    @cached_property
    def old_keys(self) -> set[Key] | None:
        """Without a base, what the live object lists. None if nothing tells."""
        if not self.old or (self.before and not self.before.error):
            return set(self.old_objects)
        parent = None if self.before else as_parent(self.old.definition)
        home = home_of(self.old.definition, self.ref)
        listed = parent.listed_versions() if parent else ()
        return {(key[0], key[1], key[2] or home, key[3]) for key, _ in listed} or None

    def is_changed(self, key: Key) -> bool:
        old = self.old_objects.get(key)
        return not old or old.body != self.objects[key].body

    @property
    def versions(self) -> tuple[str, str]:
        def of(recipe: Recipe | None, done: Rendering | None) -> str:
            live = (
                text(e, "chartVersion")
                for e in items(recipe and recipe.definition.body, "status.history")
            )
            return done.version if done else next(live, "") or (recipe.version if recipe else "")

        return of(self.old, self.before), of(self.new, self.after)


def _by_key(recipe: Recipe | None, rendering: Rendering | None) -> dict[Key, Manifest]:
    if not (recipe and rendering):
        return {}
    home = home_of(recipe.definition, recipe.ref)
    return {each.ref(home).key: each for each in rendering.manifests}


def differences(survey: Survey) -> list[Difference]:
    """Each comes after the one that defines it, and after those that it depends on."""
    found = {each.ref: each for each in _differences(survey)}
    depths = {ref: len(reach([ref], lambda each: prerequisites(survey, each))) for ref in found}
    return sorted(found.values(), key=lambda each: (depths[each.ref], str(each.ref)))


def prerequisites(survey: Survey, ref: ObjectRef) -> list[ObjectRef]:
    maker = survey.new.catalog.makers.get(ref)
    return [*depends_on(survey, ref), *([maker] if maker and maker != ref else [])]


def depends_on(survey: Survey, ref: ObjectRef) -> list[ObjectRef]:
    recipe = survey.new.recipes.get(ref)
    return [
        ObjectRef(ref.group, ref.kind, text(each, "namespace") or ref.namespace, text(each, "name"))
        for each in items(recipe and recipe.spec, "dependsOn")
    ]


def _differences(survey: Survey) -> Iterator[Difference]:
    old = survey.old.recipes if survey.old else _live(survey)
    for ref in dict.fromkeys([*survey.new.recipes, *old]):
        was, now = old.get(ref), survey.new.recipes.get(ref)
        if now and not survey.is_touched(ref):
            continue
        side = survey.new if now or not survey.old else survey.old
        before = _rendering(survey, survey.old, was) if survey.old and was else None
        after = _rendering(survey, survey.new, now) if now else Rendering()
        if was and now and was.branches and now.branches and was.branches != now.branches:
            after = Rendering(error=Unrenderable("it switches to another branch of the repository"))
        maker = None if ref in side.seeds else side.catalog.makers.get(ref)
        if maker and type_of(maker) == APPLICATION_SET:
            maker = None  # it needs no pruning to delete an Application
        found = Difference(ref, was, now, before, after, maker)
        if not _comes_to_the_same(found):
            yield found


def _comes_to_the_same(each: Difference) -> bool:
    """As after a change to a comment, or to a file that it does not use after all."""
    if not (each.old and each.new and each.before) or each.before.error or each.after.error:
        return False
    is_same = each.objects.keys() == each.old_keys and not any(map(each.is_changed, each.objects))
    return is_same and each.old.spec == each.new.spec and len(set(each.versions)) == 1


def _rendering(survey: Survey, side: Side, recipe: Recipe) -> Rendering:
    done, twin = sayable(side, survey.twins[side], recipe.ref), survey.twins[side].recipes
    asked_for = twin[recipe.ref].version if recipe.ref in twin else ""
    return replace(done, version=done.version or asked_for)


def _live(survey: Survey) -> dict[ObjectRef, Recipe]:
    """Those that are still there, and those whose definitions the checkout has dropped."""
    catalog = survey.new.catalog
    if not (cluster := catalog.cluster):
        return {}
    live = {
        r: e
        for r, e in cluster.deployers.items()
        if type_of(r) != APPLICATION_SET or r in catalog.objects
    }
    gone = {r for r, e in live.items() if r not in survey.new.recipes}

    def managers(ref: ObjectRef) -> list[ObjectRef]:
        return [e for e in [cluster.manager_of(live[ref])] if e] if ref in gone else []

    as_it_is = replace(survey.twins[survey.new].catalog, objects={}, rendered=set())
    return {
        ref: planned(ref, each, as_it_is, survey.shop)
        for ref, each in live.items()
        if ref not in gone or catalog.rendered & reach([ref], managers).keys()
    }
