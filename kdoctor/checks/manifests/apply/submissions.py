"""The requests with which a manifest's tool would apply it."""

import json
import re

from msgspec.structs import replace

from kdoctor.checks.manifests.input.incoming import MANAGED_BY, applier_of
from kdoctor.checks.manifests.input.placing import Incoming, live_metadata
from kdoctor.facts.installations.helm import RELEASE_NAME, RELEASE_NAMESPACE
from kdoctor.model.operations import Json, Submission, Verb
from kdoctor.model.queries import DryRun
from kdoctor.model.snapshot import Snapshot
from kdoctor.resources.namespaces import is_missing

ANNOTATIONS_LIMIT = 256 * 1024
_STAND_IN = "default"  # for a namespace that the manifests create
_SERVER_SET = ("namespace", "uid", "resourceVersion", "managedFields", "creationTimestamp")


def submissions(snapshot: Snapshot, item: Incoming) -> list[DryRun]:
    """To be tried in turn, until one is accepted.

    A server-side apply is sent just as its tool sends it. A merge on the client lies between an
    apply, which keeps fields that the merge would drop, and a replacement, which drops defaults
    that the merge would keep. Either can be refused wrongly, but rarely both.
    """
    applier, live = applier_of(snapshot, item).for_object(item.marks), live_metadata(snapshot, item)
    if is_missing(snapshot, item.ref.namespace) or item.always_created or not live:
        verb: Verb = "apply" if applier.strict and not is_a_creation(snapshot, item) else "create"
        return [submission(snapshot, item, verb)]
    tries = [submission(snapshot, item, "apply")]
    # Flux and Argo CD first take over what kubectl manages.
    is_exact = not applier.forces or not any("kubectl" in e.manager for e in live.managed_fields)
    if not (applier.server_side and is_exact):
        tries.append(submission(snapshot, item, "update", resourceVersion=live.resource_version))
    return tries


def is_a_creation(snapshot: Snapshot, item: Incoming) -> bool:
    return item.always_created or is_missing(snapshot, item.ref.namespace)


def submission(snapshot: Snapshot, item: Incoming, verb: Verb, **more: str) -> DryRun:
    applier = applier_of(snapshot, item).for_object(item.marks)
    is_elsewhere = is_missing(snapshot, item.ref.namespace)
    target = replace(item.ref, namespace=_STAND_IN) if is_elsewhere else item.ref
    own = {k: v for k, v in item.manifest.body["metadata"].items() if k not in _SERVER_SET}
    if applier.tool == "helm" and not item.always_created:
        own = _with_helms_marks(snapshot, item, own)
    body = {**item.manifest.body, "metadata": own | more}
    write = Submission(verb, target, body, version=item.manifest.version, strict=applier.strict)
    if applier.server_side:
        write = replace(write, manager=applier.manager, force=applier.forces)
    return DryRun(write)


def _with_helms_marks(snapshot: Snapshot, item: Incoming, metadata: Json) -> Json:
    live = live_metadata(snapshot, item)
    annotations = live.annotations if live else {}
    marks = {
        "labels": {MANAGED_BY: "Helm"},
        "annotations": {
            k: annotations[k] for k in (RELEASE_NAME, RELEASE_NAMESPACE) if k in annotations
        },
    }
    own = {key: metadata.get(key) or {} for key in marks}
    return metadata | {k: own[k] | marks[k] for k in marks if isinstance(own[k], dict)}


def size_when_annotated(item: Incoming) -> int:
    """Of its annotations, once client-side apply has added a copy of the whole object."""
    text = json.dumps(item.manifest.body, separators=(",", ":"), ensure_ascii=False)
    escapes = 5 * len(re.findall("[<>&]", text))  # Go writes each as \\u003c and the like
    others = "".join(key + value for key, value in item.manifest.marks("annotations").items())
    return len((text + others).encode(errors="replace")) + escapes
