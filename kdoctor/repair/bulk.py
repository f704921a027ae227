"""Read a batch's objects, and back up what goes with them, with a list where they are many."""

from collections.abc import Sequence

from kdoctor.kube.client import Client
from kdoctor.kube.concurrency import side_by_side
from kdoctor.kube.errors import ApiError
from kdoctor.kube.lists import read_first, read_named
from kdoctor.model.discovery import Discovery
from kdoctor.model.grouping import grouped
from kdoctor.model.operations import Json
from kdoctor.model.reach import Reach
from kdoctor.model.refs import Key, ObjectRef
from kdoctor.repair.runs import Run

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


def back_up_reach(
    client: Client, discovery: Discovery, run: Run, reach: Reach
) -> tuple[dict[Key, str], dict[Key, ApiError]]:
    """By object, its backup's name, or why it has none. One that has gone is in neither."""
    saved: dict[Key, str] = {}
    failed: dict[Key, ApiError] = {}

    def back_up(those: list[ObjectRef], in_other_versions: bool) -> None:
        by_name = {each.name: each for each in those}
        try:
            if not (resource := discovery.of(those[0])):
                raise ApiError("discovery", "its type is not known")
            for version in resource.versions[1:] if in_other_versions else resource.versions[:1]:
                found = read_named(client, resource.at(version), those[0].namespace, by_name)
                for name, whole in found.items():
                    saved.setdefault(by_name[name].key, run.back_up(by_name[name], whole))
        except ApiError as error:
            failed.update(dict.fromkeys((each.key for each in those), error))

    side_by_side(lambda those: back_up(those, False), _reads(reach.objects))
    side_by_side(lambda those: back_up(those, True), _reads(reach.older))
    return saved, failed


def _reads(refs: Sequence[ObjectRef]) -> list[list[ObjectRef]]:
    """The objects that each request reads. No Secret is read without need."""
    reads = []
    for those in grouped({each.key: each for each in refs}.values(), lambda r: r.key[:3]).values():
        as_a_list = len(those) >= _WORTH_A_LIST and those[0].kind != "Secret"
        reads += [those] if as_a_list else [[each] for each in those]
    return reads
