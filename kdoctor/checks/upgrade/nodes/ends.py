"""What Kubernetes, a runtime or a provider has announced the end of. See ends.json."""

import re
from collections.abc import Sequence
from datetime import date
from functools import cache
from importlib.resources import files
from typing import Literal

import msgspec

from kdoctor.checks.upgrade.nodes.details import NODE_DETAILS
from kdoctor.checks.upgrade.schedule import due
from kdoctor.model.findings import RANK, Finding, Fix, Severity
from kdoctor.model.refs import ObjectRef
from kdoctor.model.shapes import Shape
from kdoctor.model.snapshot import Snapshot
from kdoctor.resources.scheduling import NodeState

Subject = Literal["runtime", "system", "cgroups", "proxy-mode"]


class End(Shape, frozen=True, forbid_unknown_fields=True):
    of: Subject
    matches: str  # the start of what the node or kube-proxy reports; for cgroups, its system
    since: int  # the first minor version that is affected
    severity: Severity
    says: str
    work: str
    source: str
    read: date
    provider: str = ""
    outlived_by: str = ""  # what must be in use, if it still works at that version


class Provider(Shape, frozen=True, forbid_unknown_fields=True):
    """Any one of the three signs tells its nodes."""

    kubelet: str = ""
    system: str = ""
    label: str = ""  # a key, or key=value
    brings_runtime: bool = False  # with each version of Kubernetes, so users do not choose it
    is_serverless: bool = False  # users choose nothing of the machine

    def runs(self, node: NodeState) -> bool:
        software = node.software
        signs = (self.kubelet, software.kubelet_version), (self.system, software.os_image)
        key, _, value = self.label.partition("=")
        labels = node.metadata.labels
        is_labelled = key in labels and value in ("", labels[key])
        return is_labelled or any(a and a in b for a, b in signs)


class _Systems(Shape, frozen=True, forbid_unknown_fields=True):
    matches: str
    source: str
    read: date


class _Note(Shape, frozen=True, forbid_unknown_fields=True):
    says: str
    source: str
    read: date


class _Table(Shape, frozen=True, forbid_unknown_fields=True):
    through: int
    providers: dict[str, Provider]
    known_runtimes: str
    cgroup_v1_by_default: _Systems
    cgroup_v2_needs: _Note
    ends: tuple[End, ...]


@cache
def table() -> _Table:
    return msgspec.json.decode(files(__package__).joinpath("ends.json").read_bytes(), type=_Table)


def machines(snapshot: Snapshot) -> list[NodeState]:
    """The nodes whose software is the user's concern."""
    serverless = [each for each in table().providers.values() if each.is_serverless]
    nodes = snapshot.objects(NODE_DETAILS)
    return [node for node in nodes if not any(each.runs(node) for each in serverless)]


def ends_of(subject: Subject, value: str, node: NodeState | None = None) -> list[End]:
    return [
        each
        for each in table().ends
        if each.of == subject and re.match(each.matches, value)
        if not each.provider or (node and table().providers[each.provider].runs(node))
    ]


def finding_on(
    snapshot: Snapshot, code: str, ref: ObjectRef, says: str, ends: Sequence[End], *evidence: str
) -> Finding:
    """It tells of the last of the worst ends, and is due with the first of those."""
    worst = max(ends, key=lambda each: (RANK[each.severity], each.since))
    first = min(each.since for each in ends if each.severity == worst.severity)
    return Finding(
        code=code,
        severity=worst.severity,
        object=ref,
        message=f"{ref} {says}: {worst.says}.",
        evidence=(*evidence, f"announced in {worst.source}, as of {worst.read}"),
        details={"since": f"1.{first}", "source": worst.source},
        fix=Fix.manual(worst.work),
        schedule=due(snapshot, first),
    )
