"""Which version of a GitOps tool runs in the cluster, by the tag of its image."""

import re
from dataclasses import replace

from kdoctor.model.snapshot import Snapshot, derived
from kdoctor.resources.pod_sets import POD_SETS
from kdoctor.resources.pods import split_image

Version = tuple[int, ...]
_KINDS = ("apps", "Deployment"), ("apps", "StatefulSet")
_PURPOSE = "which version of the GitOps tool runs, so the more harmful one is assumed"


def is_at_least(snapshot: Snapshot, program: str, version: Version) -> bool | None:
    """None if that cannot be read, or differs between several that run."""
    answers = {each >= version if each else None for each in _running(snapshot, program)}
    return answers.pop() if len(answers) == 1 else None


@derived
def _running(snapshot: Snapshot, program: str) -> list[Version | None]:
    """`program` is the last part of its image's name, which a mirror keeps."""
    queries = [replace(POD_SETS[kind], optional=_PURPOSE) for kind in _KINDS]
    if snapshot.options.change.offline or not snapshot.has(*queries):
        return []
    images = (
        split_image(container.image)
        for query in queries
        for workload in snapshot.objects(query)
        for container in workload.spec.template.spec.containers
    )
    own = (tag for repository, tag in images if repository.rpartition("/")[2] == program)
    tags = (re.match(r"v?(\d+)\.(\d+)\.(\d+)", tag) for tag in own)
    return [tuple(map(int, each.groups())) if each else None for each in tags]
