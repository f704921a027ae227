"""The requests with which a manifest's tool would apply it."""

import json
import re
from typing import Any

from msgspec.structs import replace

from kdoctor.checks.manifests.input.incoming import MANAGED_BY, applier_of
from kdoctor.checks.manifests.input.placing import Incoming, live_metadata
from kdoctor.checks.manifests.validation.published_schemas import validated
from kdoctor.facts.installations.helm.releases import RELEASE_NAME, RELEASE_NAMESPACE
from kdoctor.model.json_fields import KeyPath
from kdoctor.model.operations import Json, Submission, Verb
from kdoctor.model.queries import DryRun
from kdoctor.model.refusal import Fault
from kdoctor.model.snapshot import Snapshot
from kdoctor.resources.namespaces import is_missing

Waived = tuple[Fault, ...]  # refusals that a dry run gets past, to see what lies behind them

ANNOTATIONS_LIMIT = 256 * 1024
_STAND_IN = "default"  # for a namespace that the manifests create
_SERVER_SET = ("namespace", "uid", "resourceVersion", "managedFields", "creationTimestamp")


def submissions(snapshot: Snapshot, item: Incoming, waived: Waived = ()) -> list[DryRun]:
    """To be tried in turn, until one is accepted.

    A server-side apply is sent just as its tool sends it. A merge on the client lies between an
    apply, which keeps fields that the merge would drop, and a replacement, which drops defaults
    that the merge would keep. Either can be refused wrongly, but rarely both.
    """
    applier, live = applier_of(snapshot, item), live_metadata(snapshot, item)
    if is_missing(snapshot, item.ref.namespace) or item.always_created or not live:
        is_strict = applier.strict and "unknown-field" not in waived
        verb: Verb = "apply" if is_strict and not is_a_creation(snapshot, item) else "create"
        return [submission(snapshot, item, verb, waived)]
    update = submission(snapshot, item, "update", waived, resourceVersion=live.resource_version)
    if applier.replaces and not _keeps_live_values(snapshot, item):
        return [update]
    tries = [submission(snapshot, item, "apply", waived)]
    # GitOps tools first take over what kubectl manages.
    is_exact = not applier.forces or not any("kubectl" in e.manager for e in live.managed_fields)
    if not (applier.server_side and is_exact):
        tries.append(update)
    return tries


def is_a_creation(snapshot: Snapshot, item: Incoming) -> bool:
    return item.always_created or is_missing(snapshot, item.ref.namespace)


def submission(
    snapshot: Snapshot, item: Incoming, verb: Verb, waived: Waived = (), **more: str
) -> DryRun:
    applier = applier_of(snapshot, item)
    is_elsewhere = is_missing(snapshot, item.ref.namespace)
    target = replace(item.ref, namespace=_STAND_IN) if is_elsewhere else item.ref
    own = {k: v for k, v in item.manifest.body["metadata"].items() if k not in _SERVER_SET}
    if item.ref.is_namespace and own.get("name"):
        own["name"] = item.ref.name  # its tool may rename it
    if applier.tool == "helm" and not (item.is_hook or item.manifest.from_crds_folder):
        own = _with_helms_marks(snapshot, item, own)
    body = {**item.manifest.body, "metadata": own | more}
    write = Submission(verb, target, body, version=item.manifest.version, strict=applier.strict)
    if _keeps_live_values(snapshot, item):  # as another manager's apply does with what it lacks
        write = replace(write, body=_without(body, list(applier.ignored)))
    elif applier.server_side:
        write = replace(write, manager=applier.manager, force=applier.forces)
    if "conflict" in waived:
        write = replace(write, force=True)
    if "unknown-field" in waived:  # an apply refuses one even if it is not strict
        write = replace(
            write, strict=False, body=_without(write.body, unknown_fields(snapshot, item))
        )
    return DryRun(write)


def _keeps_live_values(snapshot: Snapshot, item: Incoming) -> bool:
    """Whether its tool copies live fields into it. Replicas can change, so they do not count."""
    ignored = set(applier_of(snapshot, item).ignored) - {("spec", "replicas")}
    return bool(ignored) and not item.always_created


def unknown_fields(snapshot: Snapshot, item: Incoming) -> list[KeyPath]:
    schema = validated(snapshot, item)
    return schema.unknown if schema else []


def _without(node: Any, paths: list[KeyPath]) -> Any:
    def within(step: str | int) -> list[KeyPath]:
        return [path[1:] for path in paths if path[:1] == (step,)]

    if paths and isinstance(node, dict):
        return {k: _without(v, within(k)) for k, v in node.items() if (k,) not in paths}
    if paths and isinstance(node, list):
        return [_without(each, within(index)) for index, each in enumerate(node)]
    return node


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
