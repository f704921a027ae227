"""A valid manifest of each common kind, and changes to it."""

import json
from pathlib import Path

import yaml

from tests.lab import objects

GONE = object()

_NAMESPACED = yaml.safe_load(Path(__file__).with_suffix(".yaml").read_text())
_CLUSTER_SCOPED = _NAMESPACED.pop("cluster-scoped")
_TYPES = {each.split()[1]: each for each in (*_NAMESPACED, *_CLUSTER_SCOPED) if " " in each}
KINDS = list(_TYPES)


def valid(kind, name):
    """A CRD's name decides its group."""
    type_ = _TYPES[kind]
    fields = json.loads(json.dumps((_NAMESPACED | _CLUSTER_SCOPED)[type_]))  # with no aliases
    if kind == "CustomResourceDefinition":
        fields["spec"]["group"] = f"{name}.io"
        name = f"widgets.{name}.io"
    return objects.manifest(
        *type_.split(), f"shop/{name}" if type_ in _NAMESPACED else name, **fields
    )


def changed(obj, changes):
    """`changes` maps paths, as tuples or with dots, to values."""
    copy = json.loads(json.dumps(obj))
    for path, value in changes.items():
        steps = path.split(".") if isinstance(path, str) else path
        *parents, last = (int(each) if str(each).isdigit() else each for each in steps)
        node = copy
        for step in parents:
            node = node[step] if isinstance(node, list) else node.setdefault(step, {})
        if value is GONE:
            del node[last]
        else:
            node[last] = value
    return copy


def is_served(api, obj):
    version = obj["apiVersion"]
    served = api.find("/api/v1" if version == "v1" else f"/apis/{version}") or {}
    return any(each["kind"] == obj["kind"] for each in served.get("resources", ()))
