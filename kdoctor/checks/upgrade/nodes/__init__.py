"""Can the nodes follow?"""

from kdoctor.checks.upgrade.nodes import cgroups, kube_proxy, readiness, skew, software
from kdoctor.model.findings import Result
from kdoctor.model.snapshot import Snapshot, all_of

_PARTS = readiness, skew, software, cgroups, kube_proxy
CODES = {name: code for part in _PARTS for name, code in part.CODES.items()}


def run(snapshot: Snapshot, target: int) -> list[Result]:
    return all_of(part.run(snapshot, target) for part in _PARTS)
