"""Back up what goes with the objects of some steps."""

from collections.abc import Sequence

from kdoctor.kube.client import Client
from kdoctor.kube.concurrency import side_by_side
from kdoctor.kube.errors import ApiError
from kdoctor.kube.lists import read_named
from kdoctor.model.discovery import Discovery
from kdoctor.model.grouping import grouped
from kdoctor.model.reach import Reach
from kdoctor.model.refs import Key, ObjectRef
from kdoctor.repair.runs import Run

_WORTH_A_LIST = 20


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
