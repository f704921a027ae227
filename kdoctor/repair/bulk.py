"""Read a batch's objects with a few lists instead of a request each."""

from collections.abc import Sequence

from kdoctor.kube.client import Client
from kdoctor.kube.concurrency import side_by_side
from kdoctor.kube.errors import ApiError
from kdoctor.kube.lists import read_first
from kdoctor.model.discovery import Discovery
from kdoctor.model.grouping import grouped
from kdoctor.model.operations import Json
from kdoctor.model.refs import Key, ObjectRef

_WORTH_A_LIST = 20


def read_many(client: Client, discovery: Discovery, refs: Sequence[ObjectRef]) -> dict[Key, Json]:
    """Some of the objects, whole and as they are now. The caller reads the rest one by one.

    Steps and lists both go by name, and freed objects vanish, so a first page holds most of them.
    """

    def read(neighbours: list[ObjectRef]) -> dict[Key, Json]:
        group, kind, namespace, _ = neighbours[0].key
        resource = discovery.of_kind(group, kind)
        if resource is None or resource.name == "secrets":  # no Secret is read without need
            return {}
        try:
            page = read_first(client, resource, namespace, len(neighbours) * 5 // 4)
        except ApiError:
            return {}
        return {(group, kind, namespace, each["metadata"]["name"]): each for each in page}

    groups = grouped(refs, lambda ref: ref.key[:3]).values()
    pages = side_by_side(read, [each for each in groups if len(each) >= _WORTH_A_LIST])
    return {key: found for page in pages for key, found in page.items()}
