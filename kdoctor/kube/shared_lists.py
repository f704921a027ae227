"""Queries that differ only in their shape are answered from one list."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, get_type_hints

from kdoctor.kube.lists import WHOLE_FROM_CACHE
from kdoctor.kube.quoting import QUOTED
from kdoctor.model.discovery import Discovery
from kdoctor.model.grouping import grouped
from kdoctor.model.queries import Answer, Fetch, Objects
from kdoctor.model.shapes import KubeObject, Metadata
from kdoctor.resources.crds import CRDS

_COSTLY_METADATA = {*WHOLE_FROM_CACHE, "pods"} - {CRDS.resource}


def by_list(discovery: Discovery, queries: Sequence[Fetch]) -> list[list[Fetch]]:
    """Most are alone in their group. The lists that may be longest come first."""

    def list_of(query: Fetch) -> object:
        resource = discovery.named(query.resource) if isinstance(query, Objects) else None
        if isinstance(query, Objects) and resource and resource.built_in and _may_share(query):
            return replace(query, shape=KubeObject).key, query.not_before
        return query.key

    def is_narrow(query: Fetch) -> bool:
        if not isinstance(query, Objects) or query.namespace or query.name:
            return True
        resource = discovery.named(query.resource)
        return not (resource and resource.built_in)

    in_order = sorted({each.key: each for each in queries}.values(), key=is_narrow)
    return list(grouped(in_order, list_of).values())


def _may_share(query: Objects[Any]) -> bool:
    if query.shape is KubeObject:
        return query.resource in _COSTLY_METADATA
    metadata = get_type_hints(query.shape)["metadata"]
    return (
        query.shape not in QUOTED and isinstance(metadata, type) and issubclass(metadata, Metadata)
    )


def answer_together(group: Sequence[Any], answer: Callable[[Fetch], Answer]) -> dict[str, Answer]:
    """If that fails, each is asked by itself, unless the list has hung."""
    whole = [each for each in group if each.shape is not KubeObject]
    found = answer(replace(whole[0], shape=tuple(each.shape for each in whole)))
    if found.value is None:
        return {each.key: found if found.reason == "timeout" else answer(each) for each in group}
    columns = {each.key: [row[n] for row in found.value] for n, each in enumerate(whole)}
    metadata = [KubeObject(row[0].metadata) for row in found.value]
    return {each.key: Answer(columns.get(each.key, metadata)) for each in group}
