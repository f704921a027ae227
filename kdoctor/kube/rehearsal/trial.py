"""Ask the throwaway server about one object, in a dry run."""

import re
from collections.abc import Iterator
from typing import Any

from msgspec import json
from msgspec.structs import replace

from kdoctor.kube.client import Client, Reply
from kdoctor.kube.dry_runs import judge
from kdoctor.kube.errors import ApiError
from kdoctor.kube.objects import send_write
from kdoctor.kube.rehearsal.items import Item
from kdoctor.model.discovery import Discovery
from kdoctor.model.operations import Submission, Verb
from kdoctor.model.refs import BUILT_IN_GROUPS, split_api_version
from kdoctor.model.rehearsal import Replayed

_TAKEN = 409  # found only after all else has passed
_UNKNOWN_FIELD = re.compile(r'unknown field "(.*)"')  # a warning, since 1.25
# The server knows these fields, but sets or moves them itself.
_NOT_KEPT = re.compile(
    r"status\b|metadata\.(namespace|selfLink|managedFields|resourceVersion|clusterName"
    r"|deletionTimestamp|deletionGracePeriodSeconds)\b"
)

_SERVICE = ("", "Service")
_OF_THE_NETWORK = ("clusterIP", "clusterIPs", "ipFamilies", "ipFamilyPolicy")
_OWN_NETWORK = "only the cluster can tell whether it has these addresses and IP families"
_USUAL_NODE_PORTS = range(30000, 32768)


def send(client: Client, discovery: Discovery, item: Item, verb: Verb, dry_run: bool) -> Reply:
    resource, version = discovery.of(item.ref), split_api_version(item.body["apiVersion"])[1]
    if not (resource and version in resource.versions):
        raise ApiError(
            "not-served", f"{item.body['apiVersion']} {item.ref.kind} is not served", 404
        )
    target = replace(item.ref, namespace=item.namespace)
    write = Submission(verb, target, item.body, version=version, strict=False)
    return send_write(client, replace(resource, custom=True), write, dry_run=dry_run)


def try_creating(client: Client, discovery: Discovery, item: Item) -> Replayed:
    """Raises ApiError if the server gives no verdict."""
    result = Replayed(item.origin, item.ref, item.body["apiVersion"], item.release)
    try:
        return _accepted(result, item, send(client, discovery, item, "create", dry_run=True))
    except ApiError as error:
        if error.status == _TAKEN:
            return _try_updating(client, discovery, item, result)
        if error.reason == "not-served" and item.ref.group not in BUILT_IN_GROUPS:
            return replace(result, is_tried=False)
        if error.refusal.has("other-network") and (rest := _without_addresses(item)):
            return replace(try_creating(client, discovery, rest), untested=_OWN_NETWORK)
        if judge(error).outcome != "refused":
            raise
        return replace(result, refusal=error.message, why=error.refusal)


def _try_updating(client: Client, discovery: Discovery, item: Item, result: Replayed) -> Replayed:
    """Every server has an object of this name. Only an update shows which fields it would keep."""
    meta = {k: v for k, v in item.body["metadata"].items() if k not in ("uid", "resourceVersion")}
    update = item._replace(body=item.body | {"metadata": meta})
    try:
        return _accepted(result, item, send(client, discovery, update, "update", dry_run=True))
    except ApiError:
        why = "the throwaway server has an object of this name, so unknown fields would not show"
        return replace(result, untested=why)


def _accepted(result: Replayed, item: Item, sent: Reply) -> Replayed:
    body, stored = item.body, json.decode(sent.body)
    if item.ref.key[:2] == ("", "Secret"):  # it is merged into `data`
        body = {key: value for key, value in body.items() if key != "stringData"}
    dropped = [path for path in _dropped(body, stored, "") if not _NOT_KEPT.match(path)]
    if result.api_version == "apiextensions.k8s.io/v1beta1":  # it moves schemas between levels
        dropped = [path for path in dropped if not path.startswith("spec.")]
    if item.origin == "manifest":  # an empty unknown field loses nothing, but kubectl refuses it
        dropped += (found[1] for each in sent.warnings if (found := _UNKNOWN_FIELD.match(each)))
    return replace(
        result,
        dropped=tuple(dict.fromkeys(dropped)),
        warnings=tuple(each for each in sent.warnings if not each.startswith("unknown field")),
        untested=_up_to_the_cluster(item),
    )


def _without_addresses(item: Item) -> Item | None:
    """None unless it is a Service that asks for addresses."""
    spec = item.body.get("spec")
    if item.ref.key[:2] != _SERVICE or not isinstance(spec, dict):
        return None
    rest = {key: value for key, value in spec.items() if key not in _OF_THE_NETWORK}
    if spec.get("clusterIP") == "None":
        rest["clusterIP"] = "None"
    return item._replace(body=item.body | {"spec": rest}) if rest != spec else None


def _up_to_the_cluster(item: Item) -> str:
    """What a Service asks of the cluster's own settings, which the dry run has let pass."""
    if item.ref.key[:2] != _SERVICE or item.origin != "manifest":
        return ""
    spec = item.body.get("spec") or {}
    if spec.get("clusterIP") not in (None, "", "None"):
        return _OWN_NETWORK
    asked = [each.get("nodePort") for each in spec.get("ports") or () if each]
    for port in filter(None, (*asked, spec.get("healthCheckNodePort"))):
        if port not in _USUAL_NODE_PORTS:
            return f"most clusters refuse the node port {port}, which is outside 30000-32767"
    return ""


def _dropped(sent: Any, stored: Any, path: str) -> Iterator[str]:
    """Unknown fields, and those behind a feature gate. Empty values are left out anyway."""
    if isinstance(sent, dict) and isinstance(stored, dict):
        for key, value in sent.items():
            if key in stored:
                yield from _dropped(value, stored[key], f"{path}.{key}")
            elif _has_content(value):
                yield f"{path}.{key}".lstrip(".")
    elif isinstance(sent, list) and isinstance(stored, list) and len(sent) == len(stored):
        for number, pair in enumerate(zip(sent, stored, strict=True)):
            yield from _dropped(pair[0], pair[1], f"{path}[{number}]")


def _has_content(value: Any) -> bool:
    return any(map(_has_content, value.values())) if isinstance(value, dict) else bool(value)
