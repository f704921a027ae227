"""A scene, and the objects that scenes are made of."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from typing import NamedTuple

from tests.lab import objects

# Stands for the scene's own name, so that many scenes can share a control plane.
HOME = "thescene"
INNER = f"{HOME}-inner"  # a namespace that the tool makes
GROUP = f"{HOME}.acme.io"
HOLD = f"{GROUP}/cleanup"  # a finalizer that nothing removes
REMOVED = "removed"
KEEP = {"helm.sh/resource-policy": "keep"}


@dataclass(frozen=True)
class Scene:
    name: str
    before: list | None  # what the tool has installed; None for a first install
    after: list | str  # its new manifests, or REMOVED
    settings: dict = field(default_factory=dict)  # merged into the Application or its like
    new_settings: dict = field(default_factory=dict)  # which change along with the manifests
    others: list = field(default_factory=list)  # what someone else then creates or patches
    config: dict = field(default_factory=dict)  # of the tool itself
    # Why kdoctor must assume a loss that the tool may not cause.
    assumed: str = ""

    @property
    def id(self):
        """It changes with anything that a record depends on."""
        content = json.dumps({**asdict(self), "assumed": ""}, sort_keys=True)
        return "s" + hashlib.sha256(content.encode()).hexdigest()[:8]

    def own(self, value):
        return json.loads(json.dumps(value).replace(HOME, self.id))

    def manifests(self, stage):
        """Every real change has something new, and Argo CD would not sync without that."""
        version = objects.config_map(f"{HOME}/version", data={"stage": stage})
        return self.own([version, *getattr(self, stage)])


class Choices(NamedTuple):
    """What generated scenes draw from, for one tool."""

    marks: list  # annotations with which an object can be installed
    new_marks: list  # and those that only a change may bring
    live_marks: list  # which someone adds to the live object
    settings: list = ()
    new_settings: list = ()
    configs: list = ({},)
    is_a_chart: Callable = lambda settings: True
    has_a_home: Callable = lambda settings: True  # for manifests that name no namespace


def merged(base, more):
    """As a merge patch does it."""
    if not (isinstance(base, dict) and isinstance(more, dict)):
        return more
    both = {**base, **{key: merged(base.get(key), value) for key, value in more.items()}}
    return {key: value for key, value in both.items() if value is not None}


def marked(obj, annotations=None, labels=None, **metadata):
    marks = {"annotations": annotations or None, "labels": labels or None}
    return merged(obj, {"metadata": marks | metadata})


def patch(obj, annotations=None, labels=None, **fields):
    """For `others`: changes just that on the live object."""
    address = {key: obj["metadata"].get(key) for key in ("name", "namespace")}
    marks = {"annotations": annotations, "labels": labels}
    metadata = {key: value for key, value in (address | marks).items() if value}
    return {"apiVersion": obj["apiVersion"], "kind": obj["kind"], "metadata": metadata, **fields}


def owned(obj, by):
    """The stage fills in the owner's uid."""
    reference = {"apiVersion": by["apiVersion"], "kind": by["kind"], "name": by["metadata"]["name"]}
    return marked(obj, ownerReferences=[reference])


def unplaced(obj):
    return marked(obj, namespace=None)


def in_crds_folder(crd):
    return {**crd, "folder": "crds"}


def claim(annotations=None, name="data", home=HOME, **spec):
    return marked(merged(objects.claim(f"{home}/{name}"), {"spec": spec}), annotations)


def config(annotations=None, name="settings", home=HOME, value="a", **fields):
    made = objects.config_map(f"{home}/{name}", data={"key": value}, **fields)
    return marked(made, annotations)


def namespace(annotations=None):
    return marked(objects.namespace(INNER), annotations)


def crd(annotations=None, fields=("size", "colour"), versions=("v1",), scope="Namespaced"):
    schema = objects.schema(**{each: {"type": "string"} for each in fields})
    made = objects.crd(group=GROUP, schema=schema, versions=versions, scope=scope)
    return marked(made, annotations)


def widget(annotations=None, name="mine", version="v1", finalizers=(), **spec):
    made = objects.widget(
        f"{HOME}/{name}",
        api_version=f"{GROUP}/{version}",
        finalizers=finalizers,
        spec=spec or {"size": "large", "colour": "red"},
    )
    return marked(made, annotations)


def deployment(annotations=None, app="web", name="web", **spec):
    """Another `app` is another selector, which cannot change."""
    made = merged(objects.deployment(f"{HOME}/{app}"), {"spec": spec})
    return marked(made, annotations, name=name)


def stateful_set(annotations=None, size="1Gi", labels=None, replicas=1, **retention):
    """Its claims are data-db-0 and so on. `labels` are its selector, which they get too."""
    template = {"metadata": {"name": "data"}, "spec": objects.claim("data")["spec"]}
    selector = labels or {"app": "db"}
    spec = {
        "serviceName": "db",
        "podManagementPolicy": "Parallel",
        "selector": {"matchLabels": selector},
        "template": {"metadata": {"labels": selector}},
        "volumeClaimTemplates": [
            merged(template, {"spec": {"resources": {"requests": {"storage": size}}}})
        ],
        "persistentVolumeClaimRetentionPolicy": retention or None,
    }
    made = objects.deployment(f"{HOME}/db", replicas, kind="StatefulSet")
    return marked(merged(made, {"spec": spec}), annotations)


def operator():
    """The controller of the widgets."""
    name = f"{HOME}-operator"
    return [
        objects.cluster_role(name, objects.rule([GROUP])),
        objects.binding(name, f"{HOME}/operator"),
        objects.deployment(f"{HOME}/operator", serviceAccountName="operator"),
    ]


def hook(events, policy=None):
    """Helm's marks."""
    marks = {"helm.sh/hook": events, "helm.sh/hook-delete-policy": policy}
    return {key: value for key, value in marks.items() if value}


def gone(obj):
    """For `others`: deletes it."""
    return {**obj, "gone": True}
