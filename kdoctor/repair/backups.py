"""Back up what goes with the objects of some steps."""

from collections.abc import Sequence

from kdoctor.kube.client import Client
from kdoctor.kube.concurrency import side_by_side
from kdoctor.kube.errors import ApiError
from kdoctor.kube.lists import read_named
from kdoctor.model.discovery import Discovery
from kdoctor.model.grouping import grouped
from kdoctor.model.refs import Key, ObjectRef
from kdoctor.repair.runs import Run

_WORTH_A_LIST = 20


def back_up_all(
    client: Client, discovery: Discovery, run: Run, refs: Sequence[ObjectRef]
) -> dict[Key, str | ApiError]:
    """By object, its backup's name or why it has none. One that has gone is left out."""

    def back_up(those: list[ObjectRef]) -> dict[Key, str | ApiError]:
        by_name = {each.name: each for each in those}
        try:
            if not (resource := discovery.of(those[0])):
                raise ApiError("discovery", "its type is not known")
            found = read_named(client, resource, those[0].namespace, by_name)
        except ApiError as error:
            return {each.key: error for each in those}
        return {by_name[n].key: run.back_up(by_name[n], whole) for n, whole in found.items()}

    reads = []
    for those in grouped({each.key: each for each in refs}.values(), lambda r: r.key[:3]).values():
        # No Secret is read without need.
        as_a_list = len(those) >= _WORTH_A_LIST and those[0].kind != "Secret"
        reads += [those] if as_a_list else [[each] for each in those]
    return {key: each for part in side_by_side(back_up, reads) for key, each in part.items()}
