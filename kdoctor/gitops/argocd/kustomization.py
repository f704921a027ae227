"""What Argo CD's `kustomize edit` commands make of a kustomization."""

import re
from collections.abc import Callable

from kdoctor.gitops.kustomize import with_images
from kdoctor.model.json_fields import items, mapping, text
from kdoctor.model.operations import Json

_IMAGE = re.compile(r"(?:([^=]*)=)?(.*?)(?::([^:/@]*))?(?:@(.*))?", re.DOTALL)


def edited(
    body: Json, options: Json, expanded: Callable[[str], str], exists: Callable[[str], bool]
) -> Json:
    body = body | {
        k: options[k] for k in ("namePrefix", "nameSuffix", "namespace") if options.get(k)
    }
    labels = {key: expanded(str(each)) for key, each in mapping(options, "commonLabels").items()}
    annotations = mapping(options, "commonAnnotations")
    if options.get("commonAnnotationsEnvsubst"):
        annotations = {key: expanded(str(each)) for key, each in annotations.items()}
    maps = {"commonAnnotations": annotations}
    counts = {text(each, "name"): text(each, "count") for each in items(options, "replicas")}
    if counts:
        body["replicas"] = [e for e in items(body, "replicas") if text(e, "name") not in counts]
    lists = {
        "patches": items(options, "patches"),
        "replicas": [
            {"name": k, "count": int(n) if n.isdecimal() else n} for k, n in counts.items()
        ],
        "components": [
            each
            for each in map(str, items(options, "components"))
            if each not in items(body, "components")
            if exists(each) or not options.get("ignoreMissingComponents")
        ],
    }
    if labels and options.get("labelWithoutSelector"):
        in_templates = bool(options.get("labelIncludeTemplates"))
        lists["labels"] = [{"pairs": labels, "includeTemplates": in_templates}]
    else:
        maps["commonLabels"] = labels
    body |= {key: mapping(body, key) | each for key, each in maps.items() if each}
    body |= {key: [*items(body, key), *each] for key, each in lists.items() if each}
    images = [_image(expanded(str(each))) for each in items(options, "images")]
    names = {each["name"] for each in images}
    if images:  # unlike Flux, it replaces the whole entry
        body["images"] = [e for e in items(body, "images") if text(e, "name") not in names]
    return with_images(body, images)


def _image(written: str) -> Json:
    found = _IMAGE.fullmatch(written)
    assert found
    old, name, tag, digest = found.groups()
    return {"name": old or name, "newName": old and name, "newTag": tag, "digest": digest}
