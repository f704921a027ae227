"""Does anything use what the target removes?"""

from collections.abc import Iterator

from kdoctor.checks.upgrade.removals import apis, placement, roles, usage, volumes
from kdoctor.model.findings import Result
from kdoctor.model.snapshot import Snapshot, all_of

_PARTS = apis, usage, roles, volumes, placement
CODES = {name: code for part in _PARTS for name, code in part.CODES.items()}


def run(snapshot: Snapshot, target: int) -> Iterator[Result]:
    parts = (apis, volumes) if snapshot.options.change.offline else _PARTS
    yield from all_of(part.run(snapshot, target) for part in parts)
