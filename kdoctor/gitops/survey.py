"""Renders both sides, but only what the change touches and what is needed to find that."""

import os
import posixpath
import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property

from kdoctor.gitops.argocd.application import sources_of
from kdoctor.gitops.errors import Unrenderable
from kdoctor.gitops.kinds import APPLICATION_SET, HELM_RELEASE, SOURCES, type_of
from kdoctor.gitops.recipes import Recipe, Rendering
from kdoctor.gitops.secrecy import guarded
from kdoctor.gitops.side import Side
from kdoctor.gitops.workshop import MissingProgram, Workshop
from kdoctor.model.errors import KdoctorError
from kdoctor.model.refs import ObjectRef
from kdoctor.model.source import Progress
from kdoctor.tools.running import end_all

_MOST_ROUNDS = 40
_MOST_INSTALLATIONS = 20_000
_DEFINES_OTHERS = re.compile(
    r"""apiVersion["']?: *["']?kustomize\.toolkit\.fluxcd\.io"""
    r"""|kind["']?: *["']?Application(Set)?\b"""
)
_COMPUTES_NAMES = re.compile(r"\bname[\"']?:.*(\$\{|\{\{)|replacements:|name(Prefix|Suffix)")
_COMPUTES_REFERENCES = re.compile(
    r"(?m)^( *)(sourceRef|chartRef|valuesFrom):(.*\n\1[ -])*?.*\bname:.*(\$\{|\{\{)|replacements:"
)


@dataclass(eq=False)
class Survey:
    """Of one cluster. Each side has a masked twin, in which Secrets have made-up values."""

    shop: Workshop
    new: Side
    old: Side | None
    twins: dict[Side, Side]
    label: str = ""  # where the checkout has several clusters
    done: dict[str, Rendering] = field(default_factory=dict)  # by the keys of recipes
    _built: set[ObjectRef] = field(default_factory=set)  # stay wanted, or the rounds could swing

    def run(self, progress: Progress) -> None:
        sides = [each for each in (self.old, self.new) if each]
        for _ in range(_MOST_ROUNDS):
            for side in (*sides, *self.twins.values()):
                before = self.twins[sides[0]] if side.catalog.is_masked else sides[0]
                side.collect(self.shop, before if before is not side else None)
            if len(self.new.recipes) > _MOST_INSTALLATIONS:
                break
            self._render([(side, ref) for ref in self._wanted() for side in sides], progress)
            if not [side for side in (*sides, *self.twins.values()) if self._take_up(side)]:
                return
        raise KdoctorError(
            "The installations of the repository never settle: some define each other, or "
            "their own variables, in a cycle."
        )

    def is_touched(self, ref: ObjectRef) -> bool:
        new = self.new.recipes.get(ref)
        if self.old:
            old = self.old.recipes.get(ref)
            return not (old and new and old.key == new.key)
        objects = self.new.catalog.objects
        return new is not None and (
            new.is_of_checkout or bool(new.files) or any(map(objects.get, (ref, *new.found)))
        )

    @cached_property
    def changed_files(self) -> set[str]:
        if not self.old:
            return set()
        old, new = self.old.catalog.tree.files, self.new.catalog.tree.files
        return {path for path in old.keys() | new.keys() if old.get(path) != new.get(path)}

    def _wanted(self) -> list[ObjectRef]:
        """The text of its files tells what an untouched installation may define."""
        recipes = [*(self.old.recipes.values() if self.old else ()), *self.new.recipes.values()]
        touched = {each.ref for each in recipes if self.is_touched(each.ref)}
        others = [each for each in self.new.recipes.values() if each.ref not in touched]
        wanted = touched | self._built | {each.ref for each in others if may_define_others(each)}
        lacking = {
            ref
            for each in recipes
            if each.ref in wanted
            for ref in each.found
            if ref not in each.catalog.objects and (each.found[ref] or not _is_bootstrap(ref))
        }
        changed = set(self._changed_inputs())
        if self._changes_a_chart or any(each.group for each in changed):  # they stand in between
            changed |= {e for e in self.new.catalog.objects if type_of(e) == (SOURCES, "HelmChart")}
        for each in (each for each in others if each.files and each.ref not in wanted):
            gives = (ref for ref in lacking if _may_have(each, ref))
            takes = (ref for ref in changed if _may_use(each, ref))
            if any(gives) or any(takes) or self._may_read_a_changed_chart(each):
                wanted.add(each.ref)
        self._built = {each for each in wanted if type_of(each) != HELM_RELEASE}
        return sorted(wanted, key=str)

    def _changed_inputs(self) -> Iterator[ObjectRef]:
        old, new = self.old.catalog.objects if self.old else {}, self.new.catalog.objects
        for ref in old.keys() | new.keys():
            if ref.group in ("", SOURCES) and (ref.group or ref.kind in ("ConfigMap", "Secret")):
                was, now = old.get(ref), new.get(ref)
                if not (was and now and was.body == now.body):
                    yield ref

    def _may_read_a_changed_chart(self, recipe: Recipe) -> bool:
        has_sources = recipe.mentions("GitRepository") or recipe.mentions("ExternalArtifact")
        has_charts = recipe.mentions("HelmRelease") or recipe.mentions("HelmChart")
        return (
            has_sources and has_charts and (self._changes_a_chart or recipe.mentions("valuesFiles"))
        )

    @cached_property
    def _changes_a_chart(self) -> bool:
        trees = [each.catalog.tree for each in (self.old, self.new) if each]
        charts = (p for tree in trees for p in tree.files if posixpath.basename(p) == "Chart.yaml")
        folders = *(each.removesuffix("Chart.yaml") for each in charts), ".sourceignore"
        return any(e.startswith(folders) or e.endswith(".tgz") for e in self.changed_files)

    def _render(self, wanted: list[tuple[Side, ObjectRef]], progress: Progress) -> None:
        """Charts come last, when their sources and values are known."""
        jobs = {}
        for side, ref in wanted:
            if recipe := side.recipes.get(ref):
                twin = self.twins[side].recipes.get(ref)
                for each, other in ((recipe, twin), (twin, recipe)):
                    if each and each.key not in self.done:
                        jobs[each.key] = each, other
        early = {key: job for key, job in jobs.items() if type_of(job[0].ref) != HELM_RELEASE}
        jobs = early or jobs
        pool = ThreadPoolExecutor(min(8, (os.cpu_count() or 1) + 1))
        try:
            results = pool.map(_rendered, jobs.values())
            for count, key in enumerate(jobs):
                progress("Rendering", count, len(jobs))
                self.done[key] = next(results)
            progress("Rendering", len(jobs), len(jobs))
        except BaseException:
            pool.shutdown(wait=False, cancel_futures=True)
            end_all()
            raise
        finally:
            pool.shutdown(wait=False)

    def _take_up(self, side: Side) -> bool:
        """Whether there is anything new."""
        before = side.renderings
        side.renderings = {
            ref: found
            for ref, recipe in side.recipes.items()
            if (found := self.done.get(recipe.key))
        }
        refs = before.keys() | side.renderings.keys()
        return any(before.get(ref) is not side.renderings.get(ref) for ref in refs)


def _rendered(job: tuple[Recipe, Recipe | None]) -> Rendering:
    try:
        return guarded(*job)
    except Unrenderable as error:
        return Rendering(error=error)
    except MissingProgram:
        raise
    except KdoctorError as error:  # a program hangs, or a chart is damaged
        return Rendering(error=Unrenderable(str(error).removesuffix(".")))
    except OSError as error:
        return Rendering(error=Unrenderable(f"its files cannot be copied: {error.strerror}"))


def may_define_others(recipe: Recipe) -> bool:
    cluster = recipe.catalog.cluster
    if type_of(recipe.ref) == APPLICATION_SET:
        return not cluster
    if any(each.has(_DEFINES_OTHERS) for each in recipe.files):
        return True
    if cluster:
        return recipe.is_of_checkout and recipe.ref in cluster.parents
    # A chart from elsewhere, such as argocd-apps, may make Applications of its values.
    values = [recipe.spec.get("values"), *(each.get("helm") for each in sources_of(recipe.spec))]
    return recipe.mentions("repoURL") or "repoURL" in str(values)


def _is_bootstrap(ref: ObjectRef) -> bool:
    """If the repository defines it at all, then beside the root."""
    return (ref.kind, ref.name) == ("GitRepository", "flux-system")


def _may_have(recipe: Recipe, ref: ObjectRef) -> bool:
    generator = f"{ref.kind[:1].lower()}{ref.kind[1:]}Generator"
    is_of_kind = recipe.mentions(f"kind: {ref.kind}") or recipe.mentions(f'{ref.kind}"')
    return (is_of_kind or recipe.mentions(generator)) and _may_name(recipe, ref)


def _may_use(recipe: Recipe, ref: ObjectRef) -> bool:
    words = ("HelmRelease", "HelmChart") if ref.group else ("valuesFrom",)
    is_computed = any(each.has(_COMPUTES_REFERENCES) for each in recipe.files)
    is_named = is_computed or recipe.mentions(ref.name) or ref.name in str(recipe.spec)
    return is_named and any(map(recipe.mentions, words))


def _may_name(recipe: Recipe, ref: ObjectRef) -> bool:
    is_computed = any(each.has(_COMPUTES_NAMES) for each in recipe.files)
    return (
        is_computed
        or recipe.mentions(ref.name)
        or "namePrefix" in recipe.spec
        or "nameSuffix" in recipe.spec
    )
