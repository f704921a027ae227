"""What a HelmRelease installs."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial, reduce
from typing import NamedTuple

from msgspec import structs

from kdoctor.facts.installations.flux.helm_release import HelmRelease
from kdoctor.facts.installations.helm.applying import HELM_HOOK
from kdoctor.files.chart_archive import read_chart_files
from kdoctor.files.yaml_text import as_yaml
from kdoctor.gitops import charts, kustomize
from kdoctor.gitops.charts import Published, Release, Unpacked
from kdoctor.gitops.errors import Broken, Unrenderable
from kdoctor.gitops.flux.kustomization import marked, patched
from kdoctor.gitops.flux.sources import artifact, source_ref, spec_of
from kdoctor.gitops.flux.values import parsed, values_of
from kdoctor.gitops.kinds import with_marks
from kdoctor.gitops.recipes import Recipe, Rendering
from kdoctor.gitops.trees import File, Tree, joined, within
from kdoctor.model.json_fields import items, mapping, merged, text
from kdoctor.model.manifest import Manifest
from kdoctor.model.operations import Json

_PLACE = "kdoctor.invalid/place"
_GATE = re.compile("DisableChartDigestTracking=true")
_REVISION = "a" * 12  # stands for the start of a digest or of a commit
_VERSION = re.compile(r"(?m)^version:.*")
_NOT_YET = (
    "when Flux deploys the chart in {}. It is judged as if that were now, but Flux waits for a "
    "new version in Chart.yaml, unless the reconcileStrategy is Revision."
)


class _Built(NamedTuple):
    """A chart as source-controller hands it over."""

    files: Published | Unpacked
    defaults: bytes | None
    build: str  # what Flux appends to its version
    untested: tuple[str, ...] = ()


Chart = Callable[[], _Built]


def plan(recipe: Recipe) -> None:
    spec, cluster = recipe.spec, recipe.catalog.cluster
    chart = _chart(recipe)
    values, untested = values_of(recipe)
    if not (shaped := recipe.definition.shaped(HelmRelease)):
        raise Broken("a field of its spec has the wrong type")
    before = recipe.catalog.before or recipe.catalog
    is_upgrade = recipe.ref in (cluster.deployers if cluster else before.objects)
    is_upgrade = is_upgrade and bool(cluster or recipe.shop.has_a_base)
    flags = ["--include-crds"]
    action = mapping(spec, "upgrade" if is_upgrade else "install")
    skips_crds = action.get("crds", "Skip" if action.get("skipCRDs") else "") == "Skip"
    if action.get("disableSchemaValidation"):
        flags.append("--skip-schema-validation")
    release = Release(
        name=shaped.release_name,
        namespace=text(spec, "targetNamespace") or recipe.home,
        values=[as_yaml(values)],
        flags=flags,
        is_upgrade=is_upgrade,
        looks_up=True,
    )

    def render() -> Rendering:
        files, defaults, build, notes = chart()
        done = charts.render(recipe.shop, files, replace(release, defaults=defaults, build=build))
        is_apart = {id(e) for e in done.manifests if HELM_HOOK in e.marks("annotations")}
        crds = [each for each in done.manifests if each.from_crds_folder]
        hooks = [e for e in done.manifests if id(e) in is_apart and not e.from_crds_folder]
        own = [e for e in done.manifests if id(e) not in is_apart and not e.from_crds_folder]
        if text(spec, "postRenderStrategy") != "nohooks":
            own, hooks = own + hooks, []
        for each in items(spec, "postRenderers"):
            own = _post_rendered(recipe, own, mapping(each, "kustomize"))
        manifests = *crds, *marked(recipe, own), *hooks
        notes = *done.untested, *untested, *notes
        return replace(done, manifests=manifests, untested=notes, skips_crds=skips_crds)

    recipe.render = render


def _chart(recipe: Recipe) -> Chart:
    spec, home = mapping(recipe.spec, "chart.spec"), recipe.home
    if reference := mapping(recipe.spec, "chartRef"):
        ref = source_ref(reference, home)
        if ref.kind == "ExternalArtifact":
            return artifact(recipe, ref).then(partial(_in_tree, recipe, {}))
        spec, home = spec_of(recipe, ref), ref.namespace or home
        if ref.kind == "OCIRepository":
            url, digest = text(spec, "url"), text(spec, "ref.digest")
            version = text(spec, "ref.semver") or text(spec, "ref.tag")
            recipe.version = version or digest[:19]
            url, version = (f"{url}@{digest}", "") if digest else (url, version)
            chart = Published(url, "", version, bool(spec.get("insecure")))
            return _published(recipe, chart, {}, _REVISION if _tracks_digests(recipe) else "")
    ref = source_ref(mapping(spec, "sourceRef"), home)
    recipe.note_spec(spec)
    if ref.kind != "HelmRepository":
        return artifact(recipe, ref).then(partial(_in_tree, recipe, spec))
    recipe.version = text(spec, "version") or "*"
    source = spec_of(recipe, ref)
    url, is_insecure = text(source, "url"), bool(source.get("insecure"))
    return _published(
        recipe, Published(url, text(spec, "chart"), recipe.version, is_insecure), spec
    )


def _tracks_digests(recipe: Recipe) -> bool:
    """Unless a feature gate is set. The live release tells, or else the repository."""
    cluster, tree = recipe.catalog.cluster, recipe.catalog.tree
    live = cluster.deployers.get(recipe.ref) if cluster else None
    is_alike = live and text(live.body, "spec.chartRef.kind") == "OCIRepository"
    if live and is_alike and (history := items(live.body, "status.history")):
        return "+" in text(history[0], "chartVersion")
    files = tree.yaml_under(".").values()
    return not recipe.shop.once((tree, _GATE), lambda: any(each.has(_GATE) for each in files))


def _published(recipe: Recipe, chart: Published, spec: Json, revision: str = "") -> Chart:
    recipe.fetches.append(repr(chart))

    def defaults() -> bytes | None:
        if not items(spec, "valuesFiles"):
            return None
        files = read_chart_files(charts.on_disk(recipe.shop, chart, recipe.shop.scratch))
        return _defaults(spec, lambda path: files.text(path) if path in files.files else None)

    return lambda: _Built(chart, defaults(), _build(spec, revision))


def _in_tree(recipe: Recipe, spec: Json, tree: Tree) -> _Built:
    folder = within(".", text(spec, "chart"))
    if not spec and "Chart.yaml" not in tree.files:  # an artifact may hold it in one folder
        folder = next(iter(tree.files), ".").partition("/")[0]
    chart = charts.in_tree(recipe, tree, folder)

    def read(path: str) -> str | None:
        recipe.reads({path: tree.files[path]} if path in tree.files else {})
        return tree.files[path].text if path in tree.files else None

    if not spec or text(spec, "reconcileStrategy") == "Revision":
        return _Built(chart, _defaults(spec, read), _build(spec, _REVISION))
    notes = (_NOT_YET.format(folder),) if _keeps_its_version(recipe, folder) else ()
    return _Built(chart, _defaults(spec, read), _build(spec, ""), notes)


def _keeps_its_version(recipe: Recipe, folder: str) -> bool:
    """Whether a chart of the checkout changes, but its version does not."""
    if not (before := recipe.catalog.before):
        return False
    path = joined(folder, "Chart.yaml")
    old, new = (each.tree.under(folder) for each in (before, recipe.catalog))
    versions = [_VERSION.findall(each[path].text) for each in (old, new) if path in each]
    return old != new and len(versions) == 2 and versions[0] == versions[1]


def _build(spec: Json, revision: str) -> str:
    """With values files, it ends in the generation of the HelmChart."""
    return ".".join(filter(None, (revision, "1" if items(spec, "valuesFiles") else "")))


def _defaults(spec: Json, read: Callable[[str], str | None]) -> bytes | None:
    found = []
    for path in (within(".", str(each)) for each in items(spec, "valuesFiles")):
        if (content := read(path)) is not None:
            found.append(parsed(content, path))
        elif not spec.get("ignoreMissingValuesFiles"):
            raise Broken(f"its values file {path} is missing")
    return as_yaml(reduce(merged, found)) if found else None


def _post_rendered(recipe: Recipe, manifests: list[Manifest], spec: Json) -> list[Manifest]:
    if not manifests:
        return []
    numbered = (
        with_marks(each.body, {"annotations": {_PLACE: str(n)}}) for n, each in enumerate(manifests)
    )
    content = b"\n---\n".join(map(as_yaml, numbered))
    tree = Tree({"chart.yaml": File("", lambda: b"---\n" + content)})
    build = kustomize.plan(tree, ".", patched({"resources": ["chart.yaml"]}, spec))
    found = {}
    for each in kustomize.objects_of(kustomize.run(recipe.shop, build), build):
        marks = mapping(each.body, "metadata.annotations")
        if not (place := str(marks.pop(_PLACE, ""))).isdigit() or int(place) >= len(manifests):
            alike = (
                n for n, e in enumerate(manifests) if (e.kind, e.name) == (each.kind, each.name)
            )
            if not (place := str(next(alike, ""))):  # a patch has replaced its annotations
                raise Unrenderable("kdoctor cannot follow what its post-renderer renames")
        if not marks:
            each.body["metadata"].pop("annotations", None)
        found[int(place)] = structs.replace(manifests[int(place)], body=each.body)
    return [found[place] for place in sorted(found)]
