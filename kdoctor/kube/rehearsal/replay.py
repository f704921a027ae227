"""Try to create each object on a throwaway server. Only namespaces and CRDs are really stored."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from msgspec import json
from msgspec.structs import replace

from kdoctor.kube.client import Client
from kdoctor.kube.concurrency import side_by_side
from kdoctor.kube.discovery import discover
from kdoctor.kube.dry_runs import judge
from kdoctor.kube.errors import ApiError
from kdoctor.kube.objects import send_write
from kdoctor.kube.rehearsal.items import Item
from kdoctor.kube.rehearsal.server import Servers, throwaway
from kdoctor.model.discovery import Discovery
from kdoctor.model.operations import Json, Submission
from kdoctor.model.refs import BUILT_IN_GROUPS, namespace_ref, split_api_version
from kdoctor.model.rehearsal import Replayed
from kdoctor.model.source import Progress

_AT_A_TIME = 8
_TAKEN = 409  # found only after all else has passed


def replay(
    binaries: Path, items: Sequence[Item], background: Sequence[Item], progress: Progress
) -> list[Replayed]:
    progress("Starting a throwaway API server", 0, 1)
    with throwaway(binaries) as (servers, client):
        what = f"Rehearsing on Kubernetes 1.{servers.minor}"
        progress(what, 0, len(items) + 1)
        built_in = discover(client)
        _create_namespaces(client, built_in, items, background)
        discovery = _create_crds(servers, client, built_in, items, background)
        return side_by_side(
            partial(_try, client, discovery),
            items,
            lambda done: progress(what, done, len(items) + 1),
            _AT_A_TIME,
        )


def _create(
    client: Client, discovery: Discovery, item: Item, dry_run: bool
) -> tuple[Json, list[str]]:
    resource, version = discovery.of(item.ref), split_api_version(item.body["apiVersion"])[1]
    if not (resource and version in resource.versions):
        raise ApiError(
            "not-served", f"{item.body['apiVersion']} {item.ref.kind} is not served", 404
        )
    target = replace(item.ref, namespace=item.ref.namespace or "default")
    write = Submission("create", target, item.body, version=version, strict=False)
    reply = send_write(client, replace(resource, custom=True), write, dry_run=dry_run)
    return json.decode(reply.body), reply.warnings


def _create_namespaces(
    client: Client, discovery: Discovery, items: Sequence[Item], background: Sequence[Item]
) -> None:
    """With their labels, which set their Pod Security level."""
    known = {each.ref.name: each.body for each in (*background, *items) if each.ref.is_namespace}

    def create(name: str) -> None:
        labels = known.get(name, {}).get("metadata", {}).get("labels")
        for marks in ({"labels": labels}, {}):  # whatever is wrong with it shows in its own turn
            body = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, **marks}}
            with suppress(ApiError):
                _create(client, discovery, Item("manifest", namespace_ref(name), body), False)

    side_by_side(create, sorted({each.ref.namespace for each in items if each.ref.namespace}))


def _create_crds(
    servers: Servers,
    client: Client,
    discovery: Discovery,
    items: Sequence[Item],
    background: Sequence[Item],
) -> Discovery:
    """Those that have objects among the items, and with no converter."""
    kinds = {each.ref.key[:2] for each in items}
    crds = {_kind_of(each.body): each for each in (*background, *items) if each.ref.is_crd}

    def create(crd: Item) -> Json | None:
        spec = {key: value for key, value in crd.body["spec"].items() if key != "conversion"}
        try:
            return _create(client, discovery, crd._replace(body=crd.body | {"spec": spec}), False)[
                0
            ]
        except ApiError:
            return None

    needed = [crd for kind, crd in crds.items() if kind in kinds]
    created = [
        each["spec"] for each in side_by_side(create, needed, concurrency=_AT_A_TIME) if each
    ]
    wanted = [
        (f"{spec['group']}/{version['name']}", spec["names"]["kind"])
        for spec in created
        for version in spec["versions"]
        if version["served"]
    ]

    def is_all_served() -> bool:
        nonlocal discovery
        discovery = discover(client)
        return all(discovery.serves(*each) for each in wanted)

    servers.wait_for(is_all_served, "server's discovery of the CRDs")
    return discovery


def _kind_of(crd: Json) -> tuple[str, str] | None:
    with suppress(KeyError, TypeError):
        return str(crd["spec"]["group"]), str(crd["spec"]["names"]["kind"])
    return None


def _try(client: Client, discovery: Discovery, item: Item) -> Replayed:
    result = Replayed(item.origin, item.ref, item.body["apiVersion"], item.release)
    try:
        stored, warnings = _create(client, discovery, item, dry_run=True)
    except ApiError as error:
        if error.status == _TAKEN:
            return result
        if error.reason == "not-served" and item.ref.group not in BUILT_IN_GROUPS:
            return replace(result, is_tried=False)
        if judge(error).outcome != "refused":
            raise
        return replace(result, refusal=error.message)
    if item.ref.key[:2] == ("", "Secret"):  # its data is a stand-in
        warnings = []
    sent = {key: value for key, value in item.body.items() if key != "metadata"}
    return replace(
        result,
        dropped=() if item.ref.is_crd else tuple(_dropped(sent, stored, "")),
        warnings=tuple(each for each in warnings if not each.startswith("unknown field")),
    )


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
