"""Where to start: at the cluster's deployers, or with --offline at those that nothing deploys."""

import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from posixpath import commonpath
from typing import NamedTuple

from kdoctor.files.kustomizations import FILE_NAMES
from kdoctor.files.manifests import read_rendered
from kdoctor.gitops.argocd.application import sources_of
from kdoctor.gitops.catalog import Catalog
from kdoctor.gitops.cluster import Cluster
from kdoctor.gitops.git import address_of
from kdoctor.gitops.kinds import (
    APPLICATION,
    APPLICATION_SET,
    DEPLOYERS,
    GENERATOR,
    KUSTOMIZATION,
    SOURCES,
    type_of,
)
from kdoctor.gitops.kustomize import kustomization_in
from kdoctor.gitops.side import planned
from kdoctor.gitops.trees import Tree, is_yaml, joined
from kdoctor.gitops.workshop import Workshop
from kdoctor.model.errors import KdoctorError
from kdoctor.model.grouping import grouped, reach
from kdoctor.model.json_fields import mapping, text
from kdoctor.model.manifest import Manifest
from kdoctor.model.operations import Json
from kdoctor.model.refs import BUILT_IN_GROUPS, Location, ObjectRef

_OF_A_TOOL = re.compile(
    r"""apiVersion["']?: *["']?(kustomize\.toolkit\.fluxcd|source\.\w+\.fluxcd|argoproj)\.io"""
)
_AN_APPLICATION = re.compile(r"(?m)^kind: Application(Set)?\s*$")
_TYPE = re.compile(r"(?m)^apiVersion: ([\w.-]+/\w+)\r?\nkind: (\w+)")
_STARTS = KUSTOMIZATION, APPLICATION, APPLICATION_SET


class Start(NamedTuple):
    """Of one cluster."""

    label: str
    seeds: list[dict[ObjectRef, Manifest]]  # for each tree


def live_roots(shop: Workshop, cluster: Cluster, tree: Tree) -> dict[ObjectRef, Manifest]:
    """Those that the checkout does not define, or that define themselves."""
    catalog, live = Catalog(tree, shop.checkout.remotes, cluster, False), cluster.deployers
    folders = (ref for ref in live if type_of(ref) in (KUSTOMIZATION, APPLICATION))
    recipes = [planned(ref, live[ref], catalog, shop) for ref in folders]
    if not any(each.branches for each in recipes):
        remotes = ", ".join(sorted(shop.checkout.remotes)) or "it has none"
        raise KdoctorError(
            "No Kustomization or Application in the cluster deploys from a branch of this "
            f"checkout's remotes ({remotes}). Choose another context, or pass --offline."
        )
    ours = {each.ref for each in recipes if each.is_of_checkout}

    def managers(ref: ObjectRef) -> list[ObjectRef]:
        return [each for each in [cluster.manager_of(live[ref])] if each and each in ours]

    return {r: e for r, e in live.items() if not managers(r) or r in reach(managers(r), managers)}


def custom_apis(tree: Tree) -> set[str]:
    """Offline, the cluster is taken to serve the custom kinds that the repository uses."""
    types = {pair for each in tree.yaml_under(".").values() for pair in _TYPE.findall(each.text)}
    custom = (pair for pair in types if pair[0].partition("/")[0] not in BUILT_IN_GROUPS)
    return {each for api, kind in custom for each in (api, f"{api}/{kind}")}


def own_urls(shop: Workshop, tree: Tree) -> set[str]:
    """In a fork no remote fits. Then it is the repository whose folders the checkout has."""
    defined = [each for those in _definitions(tree).values() for each in those]
    urls = {e.name: text(e.body, "spec.url") for e in defined if e.kind == "GitRepository"}
    uses = [
        (urls.get(text(each.body, "spec.sourceRef.name"), ""), text(each.body, "spec.path"))
        for each in defined
        if type_of(each) == KUSTOMIZATION
    ] + [
        (text(source, "repoURL"), text(source, "path"))
        for each in defined
        for spec in ("spec", "spec.template.spec")
        for source in sources_of(mapping(each.body, spec))
    ]
    if any(address_of(url) in shop.checkout.remotes for url, _ in uses):
        return shop.checkout.remotes
    folders = ((url, joined(".", path.lstrip("/"))) for url, path in uses if url)
    fitting = {address_of(url) for url, path in folders if path != "." and tree.under(path)}
    return shop.checkout.remotes | fitting


def starts(shop: Workshop, trees: list[Tree], urls: set[str]) -> list[Start]:
    """Folders that define the same names are different clusters."""
    found = [_definitions(each) for each in trees]
    covers: dict[str, set[str]] = {}
    for tree, by_file in zip(trees, found, strict=True):
        for path, those in _covered(shop, tree, urls, by_file):
            for each in those & by_file.keys():
                covers.setdefault(each, set()).add(path)
    files = _roots_among(found, covers, shop.checkout.scope)
    for fault in filter(None, (fault_in(trees[-1], each) for each in sorted(files))):
        raise KdoctorError(fault)  # it must not pass for one that is gone
    clusters: list[tuple[Start, set[ObjectRef]]] = []
    whole: list[str] = []
    for folder, own in sorted(grouped(files, posixpath.dirname).items()):
        if folder.startswith(tuple(whole)):
            continue
        seeds = [_seeds(by_file, folder, files, covers) for by_file in found]
        names = {ref for each in seeds for ref in each if type_of(ref) in DEPLOYERS}
        if covers.keys().isdisjoint(own) and _is_bootstrapped(
            trees[0], folder, [*seeds[0].values()]
        ):
            spec = {"path": folder, "prune": True, "sourceRef": {"kind": "GitRepository"}}
            root = _made_up(folder, KUSTOMIZATION, spec, min(own))
            seeds = [{_address(root): root} for _ in trees]
            whole.append(f"{folder}/")
        free = (each for each in clusters if names.isdisjoint(each[1]))
        nearest = max(free, key=lambda e: len(commonpath([e[0].label, folder])), default=None)
        if not nearest:
            clusters.append(nearest := (Start(folder or ".", [{} for _ in trees]), set()))
        nearest[1].update(names)
        for known, more in zip(nearest[0].seeds, seeds, strict=True):
            known.update(more)
    return [each for each, _ in clusters]


def _roots_among(
    found: list[dict[str, list[Manifest]]], covers: dict[str, set[str]], scope: str
) -> set[str]:
    """The files that nothing deploys, unless they deploy that in turn."""

    def above(path: str) -> set[str]:
        return covers.get(path, set())

    files = {
        path
        for by_file in found
        for path, those in by_file.items()
        if any(map(_is_a_start, those))
        if all(path in reach([each], above) for each in reach([path], above))
    }
    if not files:
        raise KdoctorError(
            "The checkout defines no Flux Kustomization and no Argo CD Application to start from. "
            "If only the cluster has them, drop --offline."
        )
    # PATH may be the folder of one cluster, or lie within what several deploy.
    return {each for each in files if each.startswith(f"{scope}/")} or files


def fault_in(tree: Tree, path: str) -> str:
    """Why a file that seems to define a deployer cannot be read."""
    if path in tree.files and _may_define(tree, path) and "{{" not in tree.files[path].text:
        try:
            read_rendered(tree.files[path].text, path)
        except KdoctorError as error:
            return str(error)
    return ""


def _is_bootstrapped(tree: Tree, folder: str, seeds: list[Manifest]) -> bool:
    """Flux deploys the whole folder then, though the Kustomization for that is not in Git."""
    kinds = {type_of(each) for each in seeds}
    if not (folder and tree.under(folder) and KUSTOMIZATION in kinds):
        return False
    files = tree.yaml_under(folder).values()
    try:
        return bool(
            kustomization_in(tree, folder)
            or [e.manifests for e in files if posixpath.basename(e.origin) not in FILE_NAMES]
        )
    except KdoctorError:
        return False


def _made_up(folder: str, kind: tuple[str, str], spec: Json, file: str) -> Manifest:
    name = re.sub("[^a-z0-9]+", "-", folder.lower())[-53:].strip("-") or "root"
    version = "v1" if kind == KUSTOMIZATION else "v1alpha1"
    body = {"apiVersion": f"{kind[0]}/{version}", "kind": kind[1], "metadata": {"name": name}}
    return Manifest(body | {"spec": spec}, Location(file, 1))


def _is_a_start(manifest: Manifest) -> bool:
    """A patch looks like one, but lacks a source."""
    keys = {"sourceRef", "source", "sources", "sourceHydrator", "generators"}
    return type_of(manifest) in _STARTS and bool(keys & mapping(manifest.body, "spec").keys())


def _seeds(
    by_file: dict[str, list[Manifest]], folder: str, roots: set[str], covers: dict[str, set[str]]
) -> dict[ObjectRef, Manifest]:
    """With the sources that lie beside them, or below."""
    return {
        _address(each): each
        for path, those in by_file.items()
        for each in those
        if (
            path in roots and posixpath.dirname(path) == folder and _is_a_start(each)
            if type_of(each) in DEPLOYERS
            else path.startswith(f"{folder}/".lstrip("/")) and (path in roots or path not in covers)
        )
    }


def _address(manifest: Manifest) -> ObjectRef:
    return manifest.ref("argocd" if manifest.group == APPLICATION[0] else "flux-system")


def _covered(
    shop: Workshop, tree: Tree, urls: set[str], by_file: dict[str, list[Manifest]]
) -> Iterator[tuple[str, set[str]]]:
    """For each file with a deployer, the files that it deploys or has left out on purpose."""
    catalog = Catalog(tree, urls, None, False)
    catalog.objects = {_address(e): e for those in by_file.values() for e in those}
    for path, those in by_file.items():
        for each in filter(_is_a_start, those):
            recipe = planned(_address(each), each, catalog, shop)
            files = {file.origin for file in recipe.files}
            if recipe.is_of_checkout and text(each.body, "spec.sourceRef.kind") == "GitRepository":
                files.update(tree.under(joined(".", text(each.body, "spec.path").lstrip("/"))))
            yield path, files


def _may_define(tree: Tree, path: str) -> bool:
    return is_yaml(path) and tree.files[path].has(_OF_A_TOOL)


def _definitions(tree: Tree) -> dict[str, list[Manifest]]:
    """Deployers and sources, by file. A chart of Applications gets an Application of its own."""
    found: dict[str, list[Manifest]] = {}
    for path in (each for each in tree.files if _may_define(tree, each)):
        file, (folder, is_template, _) = tree.files[path], f"/{path}".partition("/templates/")
        chart = joined(".", f"./{folder}/Chart.yaml")
        if is_template and chart in tree.files:
            if file.has(_AN_APPLICATION):
                found[chart] = [_application_for(chart)]
            continue
        with suppress(KdoctorError):
            found[path] = [
                each
                for each in file.manifests
                if type_of(each) in (*_STARTS, GENERATOR) or each.group == SOURCES
            ]
    return found


def _application_for(chart: str) -> Manifest:
    folder = posixpath.dirname(chart) or "."
    spec = {"source": {"path": folder}, "destination": {"namespace": "argocd"}}
    return _made_up(folder, APPLICATION, spec, chart)
