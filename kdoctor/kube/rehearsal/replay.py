"""Set a throwaway server up for the objects, and try each. Only namespaces and CRDs are stored."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from kdoctor.kube.client import Client, decoder
from kdoctor.kube.concurrency import side_by_side
from kdoctor.kube.discovery import discover
from kdoctor.kube.errors import ApiError
from kdoctor.kube.rehearsal.items import Item
from kdoctor.kube.rehearsal.server import Servers, throwaway
from kdoctor.kube.rehearsal.trial import send, try_creating
from kdoctor.model.discovery import Discovery
from kdoctor.model.operations import Json, Verb
from kdoctor.model.refs import namespace_ref
from kdoctor.model.rehearsal import Replayed
from kdoctor.model.source import Progress

_AT_A_TIME = 8


def replay(
    binaries: Path, items: Sequence[Item], background: Sequence[Item], progress: Progress
) -> list[Replayed]:
    progress("Starting a throwaway API server", 0, 1)
    with throwaway(binaries) as (servers, client):
        what = f"Rehearsing on Kubernetes 1.{servers.minor}"
        progress(what, 0, len(items) + 1)
        results: dict[int, Replayed] = {}

        def try_all(discovery: Discovery, numbers: list[int]) -> None:
            said = side_by_side(
                partial(try_creating, client, discovery),
                [items[number] for number in numbers],
                lambda done: progress(what, len(results) + done, len(items) + 1),
                _AT_A_TIME,
            )
            results.update(zip(numbers, said, strict=True))

        built_in = discover(client)
        # These get their turn while their names are still free.
        try_all(built_in, [n for n, i in enumerate(items) if i.ref.is_crd or i.ref.is_namespace])
        _create_namespaces(client, built_in, items, background)
        discovery = _create_crds(servers, client, built_in, items, background)
        try_all(discovery, [number for number in range(len(items)) if number not in results])
        return [results[number] for number in range(len(items))]


def _create_namespaces(
    client: Client, discovery: Discovery, items: Sequence[Item], background: Sequence[Item]
) -> None:
    """With their labels, which set their Pod Security level."""
    known = {each.ref.name: each.body for each in (*background, *items) if each.ref.is_namespace}

    def create(name: str) -> None:
        labels = known.get(name, {}).get("metadata", {}).get("labels")
        # Its labels may be invalid, which its own turn has shown; or it may exist, as `default`.
        attempts: list[tuple[Verb, Any]] = [("create", labels)]
        attempts += [("merge-patch", labels), ("create", None)] if labels else []
        for verb, marks in attempts:
            meta = {"name": name, "labels": marks}
            body = {"apiVersion": "v1", "kind": "Namespace", "metadata": meta}
            with suppress(ApiError):
                send(client, discovery, Item("manifest", namespace_ref(name), body), verb, False)
                return

    side_by_side(create, sorted({each.namespace for each in items}))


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
        meta = {k: v for k, v in crd.body["metadata"].items() if k != "resourceVersion"}
        storable = crd._replace(body=crd.body | {"metadata": meta, "spec": spec})
        try:
            return decoder(dict)(send(client, discovery, storable, "create", dry_run=False).body)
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
