"""What a Kustomization applies. After kustomize/kustomize_generator.go in github.com/fluxcd/pkg."""

import json
import posixpath
from collections.abc import Iterable, Iterator
from functools import partial

from msgspec import structs

from kdoctor.files.kustomizations import FILE_NAMES
from kdoctor.gitops import kustomize
from kdoctor.gitops.errors import Broken, Unrenderable
from kdoctor.gitops.flux.sources import artifact, source_ref
from kdoctor.gitops.flux.substitution import names_in, substituted, variables_of
from kdoctor.gitops.kinds import with_marks
from kdoctor.gitops.kustomize import Build, kustomization_in, read_map
from kdoctor.gitops.recipes import Recipe, Rendering
from kdoctor.gitops.trees import Tree, is_yaml, joined, relative, within
from kdoctor.model.json_fields import at, items, mapping, text
from kdoctor.model.manifest import Manifest
from kdoctor.model.operations import Json

_SET = {"targetNamespace": "namespace", "namePrefix": "namePrefix", "nameSuffix": "nameSuffix"}


def plan(recipe: Recipe) -> None:
    spec, shop = recipe.spec, recipe.shop
    folder = within(".", text(spec, "path"))
    try:
        source = artifact(
            recipe, source_ref(mapping(spec, "sourceRef"), recipe.home), folder=folder
        )
    except Unrenderable:
        if folder != ".":  # the source may well be made of the checkout
            for each in (".", *map(str, items(spec, "components"))):
                recipe.reads(kustomize.likely_inputs(recipe.catalog.tree, joined(folder, each)))
        raise
    recipe.is_of_checkout = source.is_at_hand
    planned = source.then(partial(_build, recipe, folder))
    used = None
    if source.is_at_hand and not planned().remotes:
        texts = (each.text for each in planned().files.values())
        used = {name for each in (json.dumps(spec), *texts) for name in names_in(each)}
    variables = variables_of(recipe, used)

    def render() -> Rendering:
        build = planned()
        inputs = json.dumps([build.kustomizations, {p: e.id for p, e in build.files.items()}])
        built = shop.once((inputs, str(build.problem)), lambda: kustomize.run(shop, build))
        done, untested, unset = substituted(shop, built, variables)
        manifests = marked(recipe, kustomize.objects_of(done, build))
        for each in () if spec.get("decryption") else manifests:
            decrypt = each.marks("annotations").get(f"{recipe.ref.group}/decrypt", "").lower()
            if each.kind == "Secret" and at(each.body, "sops.mac") and decrypt != "disabled":
                raise Broken(f"it has no decryption for the SOPS-encrypted Secret {each.name}")
        return Rendering(manifests, untested=tuple(untested), unset=tuple(unset))

    recipe.render = render


def marked(recipe: Recipe, manifests: Iterable[Manifest]) -> tuple[Manifest, ...]:
    ref, common = recipe.ref, mapping(recipe.spec, "commonMetadata")
    own = {"labels": {f"{ref.group}/name": ref.name, f"{ref.group}/namespace": ref.namespace}}
    return tuple(
        structs.replace(each, body=with_marks(with_marks(each.body, common), own))
        for each in manifests
    )


def _build(recipe: Recipe, folder: str, tree: Tree) -> Build:
    tree.require_folder(folder)
    if own := kustomization_in(tree, folder):
        recipe.reads({own: tree.files[own]})
        body = read_map(tree.files[own], own)
    else:
        body = {"resources": [f"./{relative(each, folder)}" for each in _scan(tree, folder)]}
    spec = recipe.spec
    body |= {name: text(spec, key) for key, name in _SET.items() if text(spec, key)}
    components = [
        each
        for each in map(str, items(spec, "components"))
        if not at(spec, "ignoreMissingComponents") or tree.under(joined(folder, each))
    ]
    body = patched(body, spec) | {"components": [*items(body, "components"), *components]}
    if metadata := items(spec, "buildMetadata"):
        body["buildMetadata"] = metadata
    build = kustomize.plan(tree, folder, body)
    recipe.reads(build.files)
    recipe.fetches += build.remotes
    return build


def patched(body: Json, spec: Json) -> Json:
    """A kustomization, with the patches and images of a Kustomization or of a post-renderer."""
    by_json = [
        {"patch": json.dumps(at(each, "patch")), "target": at(each, "target")}
        for each in items(spec, "patchesJson6902")
    ]
    more: dict[str, list[object]] = {
        "patches": [{k: at(e, k) for k in ("patch", "target")} for e in items(spec, "patches")],
        "patchesStrategicMerge": [*map(json.dumps, items(spec, "patchesStrategicMerge"))],
        "patchesJson6902": [*by_json],
    }
    body = body | {key: [*items(body, key), *each] for key, each in more.items() if each}
    return kustomize.with_images(body, items(spec, "images"))


def _scan(tree: Tree, folder: str) -> Iterator[str]:
    """Each YAML file, but a folder with a kustomization counts as one."""
    files = tree.under(folder)
    built = {posixpath.dirname(e) for e in files if posixpath.basename(e) in FILE_NAMES}
    seen = set()
    for path in sorted(files, key=lambda each: each.split("/")):
        steps = path.split("/")
        top = next((e for n in range(len(steps)) if (e := "/".join(steps[:n])) in built), path)
        if top not in seen and (top != path or is_yaml(path) or files[path].is_submodule):
            seen.add(top)
            yield top
