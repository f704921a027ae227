"""What an Application syncs. After reposerver/repository/repository.go in Argo CD."""

import posixpath
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from kdoctor.files.chart_archive import read_chart_files
from kdoctor.files.manifests import read_rendered
from kdoctor.files.yaml_text import as_yaml
from kdoctor.gitops import charts, kustomize
from kdoctor.gitops.argocd.kustomization import edited
from kdoctor.gitops.charts import Published, Release, Unpacked
from kdoctor.gitops.errors import Broken, Unrenderable, as_failure
from kdoctor.gitops.kinds import APPLICATION, type_of
from kdoctor.gitops.kustomize import GENERATED, kustomization_in, read_map
from kdoctor.gitops.recipes import Recipe, Rendering
from kdoctor.gitops.sources import Source, git_source
from kdoctor.gitops.trees import File, Tree, glob, joined, relative, require_readable, within
from kdoctor.model.errors import KdoctorError
from kdoctor.model.json_fields import at, items, mapping, merged, text
from kdoctor.model.manifest import Manifest
from kdoctor.model.operations import Json
from kdoctor.model.refs import ObjectRef

Render = Callable[[], Rendering]

_TOOLS = ("plugin", "helm", "kustomize", "directory")
_SKIPPED = "+argocd:skip-file-rendering"
_SWITCHES = {"skipSchemaValidation": "--skip-schema-validation", "skipTests": "--skip-tests"}


def sources_of(spec: Json) -> list[Json]:
    listed = items(spec, "sources") or [at(spec, "source")]
    return [each for each in listed if isinstance(each, dict)]


def plan(recipe: Recipe) -> None:
    if dry := mapping(recipe.spec, "sourceHydrator.drySource"):
        recipe.reads(kustomize.likely_inputs(recipe.catalog.tree, within(".", text(dry, "path"))))
        raise Unrenderable("it uses the source hydrator")
    sources, renders, problems = sources_of(recipe.spec), [], []
    for each in sources:
        try:
            if text(each, "path") or text(each, "chart") or not text(each, "ref"):
                renders.append(_Source(recipe, each).planned())
        except Unrenderable as error:  # the others still decide whether the change touches it
            problems.append(error)
    if problems:
        raise problems[0]

    def render() -> Rendering:
        done = [each() for each in renders]
        home = text(recipe.spec, "destination.namespace")
        # Of two manifests for one object, the last counts.
        last = {
            each.ref(home) if text(each.body, "metadata.name") else id(each): each
            for part in done
            for each in part.manifests
        }
        version = ", ".join(filter(None, (each.version for each in done)))
        return Rendering(
            tuple(last.values()),
            version,
            tuple(chart for each in done for chart in each.charts),
            frozenset(key for each in done for key in each.value_keys),
            tuple(what for each in done for what in each.untested),
        )

    recipe.render = render


@dataclass
class _Source:
    recipe: Recipe
    spec: Json

    def planned(self) -> Render:
        url, revision = text(self.spec, "repoURL"), text(self.spec, "targetRevision")
        name = text(self.spec, "chart")
        if name or url.startswith("oci://"):
            url = url if "://" in url else f"oci://{url}"
            chart = Published(url, name, revision)
            self.recipe.version = revision
            self.recipe.fetches.append(repr(chart))
            return self._helm(chart, None, ".")
        source = git_source(self.recipe, url, revision)
        self.recipe.is_of_checkout |= source.is_at_hand
        if not source.is_at_hand:  # its values may be in the checkout all the same
            for each in self._paths_of_values():
                if each.startswith("$"):
                    self._files(each, None, ".")
        planned = source.then(self._in_tree)
        return lambda: planned()()

    def _in_tree(self, tree: Tree) -> Render:
        recipe, folder = self.recipe, within(".", text(self.spec, "path"))
        tree.require_folder(folder)
        for name in (".argocd-source.yaml", f".argocd-source-{recipe.ref.name}.yaml"):
            if file := tree.files.get(path := joined(folder, name)):
                recipe.reads({path: file})
                patch = {key: each for key, each in read_map(file, path).items() if key in _TOOLS}
                self.spec = merged(self.spec, patch)
        named = [each for each in _TOOLS if self.spec.get(each) is not None]
        if len(named) > 1:
            raise Broken(f"its source has both {named[0]} and {named[1]}")
        if "plugin" in named:
            recipe.reads(kustomize.likely_inputs(tree, folder))
            raise Unrenderable("it uses a plugin, which kdoctor does not run")
        own = kustomization_in(tree, folder)
        if named == ["helm"] or (not named and joined(folder, "Chart.yaml") in tree.files):
            return self._helm(charts.in_tree(recipe, tree, folder), tree, folder)
        if named == ["kustomize"] or (own and not named):
            return self._kustomize(tree, folder, own)
        return self._directory(tree, folder)

    def _kustomize(self, tree: Tree, folder: str, own: str | None) -> Render:
        recipe = self.recipe
        if not own:
            raise Broken(f"its source has no kustomization in {folder}")
        recipe.reads({own: tree.files[own]})
        body = edited(
            read_map(tree.files[own], own),
            mapping(self.spec, "kustomize"),
            self._expanded,
            lambda path: bool(tree.under(joined(folder, path))),
        )
        build = kustomize.plan(tree, folder, body)
        recipe.reads(build.files)
        recipe.fetches += build.remotes
        is_restricted = _restricts_loading(recipe)
        return lambda: Rendering(
            kustomize.objects_of(kustomize.run(recipe.shop, build, is_restricted), build)
        )

    def _directory(self, tree: Tree, folder: str) -> Render:
        include, exclude = (text(self.spec, f"directory.{key}") for key in ("include", "exclude"))
        files = {
            path: file
            for path, file in tree.under(folder).items()
            for name in [relative(path, folder) + ("/any.yaml" if file.is_submodule else "")]
            if name.endswith((".yaml", ".yml", ".json", ".jsonnet"))
            if "/" not in name or at(self.spec, "directory.recurse")
            if file.is_submodule or glob(include or "*", ".*").fullmatch(name)
            if not glob(exclude, ".*").fullmatch(name)
        }
        self.recipe.reads(files)
        if any(each.endswith(".jsonnet") for each in files):
            libraries = {p: e for p, e in tree.files.items() if p.endswith("sonnet")}
            self.recipe.reads(tree.under(folder) | libraries)
            raise Unrenderable("it uses jsonnet, which kdoctor does not run")
        require_readable(files)
        return lambda: Rendering(tuple(m for p, e in files.items() for m in _manifests(p, e)))

    def _helm(self, chart: Published | Unpacked, tree: Tree | None, folder: str) -> Render:
        recipe, helm = self.recipe, mapping(self.spec, "helm")
        found = {each: self._files(each, tree, folder) for each in self._paths_of_values()}
        inline = helm.get("valuesObject")
        if _is_applied_client_side(recipe):
            recipe.note(inline := _without_nulls(inline))
        flags = [flag for key, flag in _SWITCHES.items() if helm.get(key)]
        flags += [] if helm.get("skipCrds") else ["--include-crds"]
        for each in items(helm, "parameters"):
            value = self._expanded(text(each, "value"))
            if not (value.startswith("{") and value.endswith("}")):
                value = re.sub(r"(?<!\\),", r"\\,", value)
            flag = "--set-string" if at(each, "forceString") else "--set"
            flags.append(f"{flag}={text(each, 'name')}={value}")

        def contents(path: str, may_be_missing: bool = False) -> list[bytes]:
            files = get() if (get := found[path]) else self._in_archive(chart, path)
            if not (files or may_be_missing):
                raise Broken(f"its values file {path} is missing")
            return [each.read() for each in files]

        def render() -> Rendering:
            may_be_missing = bool(helm.get("ignoreMissingValueFiles"))
            values = [
                c for e in items(helm, "valueFiles") for c in contents(str(e), may_be_missing)
            ]
            values.append(as_yaml(inline) if inline else text(helm, "values").encode())
            parameters = [(text(e, "name"), text(e, "path")) for e in items(helm, "fileParameters")]
            if any(re.search("[,=]", name) for name, _ in parameters):  # it could name any file
                raise Unrenderable("the name of a file parameter has a comma or an equals sign")
            release = Release(
                name=text(helm, "releaseName") or recipe.ref.name,
                namespace=text(helm, "namespace") or text(recipe.spec, "destination.namespace"),
                values=values,
                flags=flags,
                set_files=[(name, contents(path)[0]) for name, path in parameters],
                kube_version=text(helm, "kubeVersion"),
                apis=[str(each) for each in items(helm, "apiVersions")],
            )
            return charts.render(recipe.shop, chart, release)

        return render

    def _paths_of_values(self) -> list[str]:
        by_key = (text(each, "path") for each in items(self.spec, "helm.fileParameters"))
        return [*map(str, items(self.spec, "helm.valueFiles")), *by_key]

    def _files(self, path: str, tree: Tree | None, folder: str) -> Callable[[], list[File]] | None:
        """None if they are in the chart's archive."""
        if "://" in path:
            raise Unrenderable("it takes values from a URL")
        first, _, rest = path.partition("/")
        source = Source(lambda: tree, True) if tree else None
        for each in sources_of(self.recipe.spec):
            if text(each, "ref") and first == f"${text(each, 'ref')}":
                source = git_source(
                    self.recipe, text(each, "repoURL"), text(each, "targetRevision")
                )
                path, folder = rest, "."
        return source.then(partial(self._matching, path, folder)) if source else None

    def _matching(self, path: str, folder: str, tree: Tree) -> list[File]:
        path = within(folder, self._expanded(path))
        paths = filter(glob(path).fullmatch, tree.files) if re.search(r"[*?\[]", path) else [path]
        files = {each: tree.files[each] for each in paths if each in tree.files}
        self.recipe.reads(files)
        require_readable(files)
        return list(files.values())

    def _in_archive(self, chart: Published | Unpacked, path: str) -> list[File]:
        shop = self.recipe.shop
        files = read_chart_files(charts.on_disk(shop, chart, shop.scratch)).files
        tree = Tree({name: File("", partial(bytes, each)) for name, each in files.items()})
        return self._matching(path, ".", tree)

    def _expanded(self, value: str) -> str:
        """With Argo CD's build environment. The commit is not known yet."""
        recipe = self.recipe
        known = {
            "ARGOCD_APP_NAME": recipe.ref.name,
            "ARGOCD_APP_NAMESPACE": text(recipe.spec, "destination.namespace"),
            "ARGOCD_APP_PROJECT_NAME": text(recipe.spec, "project"),
            "ARGOCD_APP_REVISION": "a" * 40,
            "ARGOCD_APP_REVISION_SHORT": "a" * 7,
            "ARGOCD_APP_REVISION_SHORT_8": "a" * 8,
            "ARGOCD_APP_SOURCE_PATH": text(self.spec, "path"),
            "ARGOCD_APP_SOURCE_REPO_URL": text(self.spec, "repoURL"),
            "ARGOCD_APP_SOURCE_TARGET_REVISION": text(self.spec, "targetRevision"),
            "$": "$",
        }
        return re.sub(r"\$(?:\{(\w+)\}|(\w+|\$))", lambda e: known.get(e[1] or e[2], ""), value)


def _is_applied_client_side(recipe: Recipe) -> bool:
    """By another Application. That drops each null, so the chart's default stays."""
    maker = recipe.catalog.makers.get(recipe.ref)
    if not maker or type_of(maker) != APPLICATION:
        return False
    parent = recipe.catalog.find(maker)
    options = str(parent and at(parent.body, "spec.syncPolicy.syncOptions"))
    options += recipe.definition.marks("annotations").get("argocd.argoproj.io/sync-options", "")
    return "ServerSideApply=true" not in options and "Replace=true" not in options


def _without_nulls(node: object) -> object:
    if isinstance(node, dict):
        return {key: _without_nulls(each) for key, each in node.items() if each is not None}
    return node


def _restricts_loading(recipe: Recipe) -> bool:
    """Argo CD does by default. Where its settings are not known, the repository gets its way."""
    cluster = recipe.catalog.cluster
    try:
        settings = cluster and cluster.get(ObjectRef("", "ConfigMap", recipe.home, "argocd-cm"))
    except Unrenderable:
        return False
    return bool(settings and "LoadRestrictionsNone" not in str(settings.body.get("data")))


def _manifests(path: str, file: File) -> list[Manifest]:
    """A file that does not look like manifests is passed over."""
    if _SKIPPED in file.text or posixpath.basename(path).startswith(".argocd-source"):
        return []
    try:
        found = read_rendered(file.text, file.origin or GENERATED.file)
    except KdoctorError as error:
        if all(re.search(rf"\b{key}\"?:", file.text) for key in ("apiVersion", "kind", "metadata")):
            raise as_failure(error) from None
        return []
    return found
