"""What the server asks of every object's metadata, and no schema says.

The source is pkg/api/validation/objectmeta.go in kubernetes/apimachinery.
"""

import re
from collections.abc import Iterator
from typing import Any

from kdoctor.checks.manifests.apply.submissions import ANNOTATIONS_LIMIT
from kdoctor.checks.manifests.input.placing import Incoming
from kdoctor.checks.manifests.validation.formats import FORMATS
from kdoctor.checks.manifests.validation.schemas import Fault
from kdoctor.model.json_fields import KeyPath, value_at

_WORD = re.compile(r"(?=.{1,63}$)[A-Za-z0-9]([\w.-]*[A-Za-z0-9])?", re.ASCII)
_WORD_RULE = "at most 63 letters, digits, '-', '_' or '.', with a letter or digit at each end"
_KEY_RULE = f"it takes {_WORD_RULE}, after an optional prefix such as example.com/"
_NAMED_BY_LABEL = ("Namespace", "Service")
_NAMED_BY_SUBDOMAIN = (
    *("ConfigMap", "Secret", "ServiceAccount", "Endpoints", "LimitRange", "ResourceQuota"),
    *("Pod", "Deployment", "DaemonSet", "StatefulSet", "ReplicaSet", "Job", "CronJob"),
    *("PersistentVolume", "PersistentVolumeClaim", "StorageClass", "PriorityClass"),
    *("Ingress", "IngressClass", "NetworkPolicy", "HorizontalPodAutoscaler", "RuntimeClass"),
    *("MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"),
)
_LONGEST_NAMES = {"CronJob": 52, "Job": 63}  # they go into the labels of pods
_WORKLOADS = ("Deployment", "DaemonSet", "StatefulSet", "ReplicaSet", "Job")
_POD_TEMPLATES: dict[str, KeyPath] = {
    "CronJob": ("spec", "jobTemplate", "spec", "template"),
    **dict.fromkeys(_WORKLOADS, ("spec", "template")),
}


def metadata_faults(item: Incoming, is_custom: bool) -> Iterator[Fault]:
    body = item.manifest.body
    built_in = item.ref.kind if item.resource and item.resource.built_in else ""
    name = body["metadata"].get("name")
    if name and isinstance(name, str) and (rule := _broken_by_name(name, built_in, is_custom)):
        yield Fault(("metadata", "name"), rule)
    finalizers = body["metadata"].get("finalizers")
    for number, each in enumerate(finalizers if isinstance(finalizers, list) else ()):
        if isinstance(each, str) and not _is_key(each):
            yield Fault(("metadata", "finalizers", number), f"is not a valid name: {_KEY_RULE}")
    yield from _of_marks(body, ("metadata",))
    if template := _POD_TEMPLATES.get(built_in):
        yield from _of_marks(body, (*template, "metadata"))


def _broken_by_name(name: str, built_in: str, is_custom: bool) -> str | None:
    ends = "with a letter or digit at each end"
    if built_in in _NAMED_BY_LABEL and not FORMATS["k8sshortname"](name):
        return f"must be at most 63 lower-case letters, digits or '-', {ends}"
    if (is_custom or built_in in _NAMED_BY_SUBDOMAIN) and not FORMATS["k8slongname"](name):
        return f"must be at most 253 lower-case letters, digits, '-' or '.', {ends}"
    if len(name) > _LONGEST_NAMES.get(built_in, len(name)):
        return f"must be at most {_LONGEST_NAMES[built_in]} characters long"
    if name in (".", "..") or re.search("[/%]", name):
        return "may not be '.' or '..', or contain '/' or '%'"
    return None


def _of_marks(body: dict[str, Any], metadata: KeyPath) -> Iterator[Fault]:
    labels, annotations = (*metadata, "labels"), (*metadata, "annotations")
    for key, value in _strings(value_at(body, labels)).items():
        if not _is_key(key):
            yield Fault((*labels, key), f"has an invalid key: {_KEY_RULE}")
        elif value and not _WORD.fullmatch(value):
            yield Fault((*labels, key), f"must be {_WORD_RULE}")
    notes = _strings(value_at(body, annotations))
    for key in notes:
        if not _is_key(key.lower()):
            yield Fault((*annotations, key), f"has an invalid key: {_KEY_RULE}")
    if len("".join([*notes, *notes.values()]).encode(errors="replace")) > ANNOTATIONS_LIMIT:
        yield Fault(annotations, "must be at most 256 KiB in all")


def _strings(marks: Any) -> dict[str, str]:
    """Any other type is for the schema to refuse."""
    pairs = marks.items() if isinstance(marks, dict) else ()
    return {key: value for key, value in pairs if isinstance(value, str)}


def _is_key(key: str) -> bool:
    prefix, slash, name = key.rpartition("/")
    return bool(_WORD.fullmatch(name)) and (not slash or FORMATS["k8slongname"](prefix))
