"""The nodes' cgroup version, which only their kubelets tell."""

import re
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from kdoctor.checks.upgrade.nodes.ends import End, ends_of, finding_on, machines, table
from kdoctor.checks.upgrade.schedule import due
from kdoctor.model.check import Code
from kdoctor.model.findings import Finding, Passed, Result, Untested
from kdoctor.model.grouping import grouped, in_turn
from kdoctor.model.queries import KubeletMetric
from kdoctor.model.snapshot import Snapshot
from kdoctor.model.words import count
from kdoctor.resources.scheduling import NodeState

CODES = {
    "node-cgroup-v1": Code(
        "The node uses cgroup v1, on which the kubelet of 1.35 and later does not start by "
        "default. It is a warning if the kubelet was not asked, and the only evidence is the "
        "default of the node's system or the answer of a node like it. It is also a warning if "
        "the provider's upgrade moves the node to cgroup v2, which old programs cannot read.",
        "Update those programs, and move the node to cgroup v2. Until then, set failCgroupV1 to "
        "false for its kubelet.",
    ),
}
_METRIC, _FIRST_WITH_METRIC = "kubelet_cgroup_version", 31
_MOST_ASKED = 16
_POOL_LABEL = re.compile(r"pool$|nodegroup$|instancegroup$")
_HOW = "On a node, `stat -fc %T /sys/fs/cgroup` prints cgroup2fs for v2."


def run(snapshot: Snapshot, target: int) -> Iterator[Result]:
    nodes = [
        each
        for each in machines(snapshot)
        if each.software.operating_system != "windows" and _ahead(each, target)
    ]
    groups = list(grouped(nodes, _likeness).values())
    told = _asked(snapshot, groups)
    findings = [said for alike in groups for said in _findings(snapshot, alike, told, target)]
    yield from findings
    named = {each.object.name for each in findings}
    if unseen := [each for each in nodes if each.name not in told and each.name not in named]:
        what = f"the cgroup version of {count(len(unseen), 'node')}"
        yield Untested(None, "unknown", f"{what}. {_HOW}")
    if told and not findings and target <= table().through:
        share = f"{len(told):,} of " if unseen else ""
        yield Passed(f"The kubelet reports cgroup v2 on {share}{count(len(nodes), 'node')}.")


def _ahead(node: NodeState, target: int) -> list[End]:
    ends = ends_of("cgroups", node.software.os_image, node)
    return [each for each in ends if node.minor < each.since <= target]


def _likeness(node: NodeState) -> object:
    labels = node.metadata.labels
    return node.software, *(labels[key] for key in sorted(labels) if _POOL_LABEL.search(key))


def _asked(snapshot: Snapshot, groups: Sequence[Sequence[NodeState]]) -> dict[str, str]:
    """The version by node, from one of each group in turn."""
    able = (sorted(each.name for each in alike if _can_tell(each)) for alike in groups)
    names = in_turn(able)[:_MOST_ASKED]
    queries = [KubeletMetric(_METRIC, "what kubelets say of their cgroups", name) for name in names]
    snapshot.need(*queries)
    return {
        query.node: series["__value__"]
        for query in queries
        for series in snapshot.answer(query).value or ()
        if series.get("__value__") in ("1", "2")
    }


def _can_tell(node: NodeState) -> bool:
    return node.minor >= _FIRST_WITH_METRIC and node.status.state_of("Ready") == "True"


def _findings(
    snapshot: Snapshot, alike: Sequence[NodeState], told: dict[str, str], target: int
) -> Iterator[Finding]:
    versions = {told[each.name] for each in alike if each.name in told}
    system, sign = alike[0].software.os_image, ""
    # A provider's announcement names only a system that it runs on cgroup v1.
    is_named = any(each.matches for each in _ahead(alike[0], target))
    if "1" in versions:
        sign = "its kubelet was not asked, but that of a node like it reports cgroup v1"
    elif not versions and (is_named or re.match(table().cgroup_v1_by_default.matches, system)):
        sign = f"there is no answer from its kubelet, but {system} uses cgroup v1 by default"
    for node in alike:
        ends = _ahead(node, target)
        if told.get(node.name) == "1":
            says, evidence = "uses cgroup v1", f"its kubelet's metric {_METRIC} is 1"
            yield _finding(snapshot, node, says, ends, evidence)
        elif sign and node.name not in told:
            finding = _finding(snapshot, node, "probably uses cgroup v1", ends, sign)
            yield replace(finding, severity="warning")


def _finding(
    snapshot: Snapshot, node: NodeState, says: str, ends: Sequence[End], sign: str
) -> Finding:
    """Whoever moves the node, its programs must be ready by the first of the ends."""
    finding = finding_on(snapshot, "node-cgroup-v1", node.object, says, ends, sign)
    others = (each.says for each in ends if each.says not in finding.message)
    return replace(
        finding,
        evidence=(*finding.evidence, *others),
        fix=finding.fix and replace(finding.fix, notes=(table().cgroup_v2_needs.says,)),
        schedule=due(snapshot, min(each.since for each in ends)),
    )
