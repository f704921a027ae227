"""The nodes' container runtimes and operating systems."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from kdoctor.checks.upgrade.nodes.ends import End, Subject, ends_of, finding_on, machines, table
from kdoctor.model.check import Code
from kdoctor.model.findings import Due, Finding, Fix, Passed, Result, Untested
from kdoctor.model.grouping import grouped
from kdoctor.model.refs import minor_of
from kdoctor.model.snapshot import Snapshot
from kdoctor.model.words import count, some
from kdoctor.resources.scheduling import NodeState

CODES = {
    "node-runtime-unsupported": Code(
        "Kubernetes does not support the node's container runtime at the target (an error), or the "
        "runtime's makers recommend a newer one (a warning). It is info where a newer runtime "
        "comes with the node's upgrade.",
        "Upgrade the runtime, or use a node image that has a newer one.",
    ),
    "node-os-unsupported": Code(
        "The provider has announced that it does not offer the node's operating system for the "
        "target.",
        "Move the pods to nodes with a newer system.",
    ),
}
_Verdict = Finding | Untested | None


def run(snapshot: Snapshot, target: int) -> Iterator[Result]:
    nodes = machines(snapshot)
    parts = [
        ("container runtime", _runtime, grouped(nodes, _runtime_of)),
        ("operating system", _system, grouped(nodes, lambda each: each.software.os_image)),
    ]
    sound = f"kdoctor knows of no announced end by 1.{target}"
    for what, judge, by_value in parts:
        items, passed = [], 0
        for value, alike in sorted(by_value.items()):
            results = [said for node in alike if (said := judge(snapshot, node, target))]
            yield from results
            if not results:
                items.append((value, f"{sound}: {some(each.object for each in alike)}."))
                passed += len(alike)
        if items and target <= table().through:
            share = f"{passed:,} of " if passed < len(nodes) else ""
            sentence = f"{sound} for the {what} on {share}{count(len(nodes), 'node')}."
            yield Passed(sentence, tuple(items))


def _runtime_of(node: NodeState) -> str:
    return node.software.container_runtime_version.replace("://", " ")


def _runtime(snapshot: Snapshot, node: NodeState, target: int) -> _Verdict:
    runtime, says = node.software.container_runtime_version, f"runs {_runtime_of(node)}"
    is_known = re.match(table().known_runtimes, runtime)
    providers = table().providers.items()
    bringer = next((name for name, e in providers if e.brings_runtime and e.runs(node)), None)
    if ends := _reached("runtime", runtime, node, target):
        finding = finding_on(snapshot, "node-runtime-unsupported", node.object, says, ends)
        if bringer and is_known and node.minor < target:
            evidence = (*finding.evidence, f"{bringer} upgrades the runtime with the kubelet")
            return replace(finding, severity="info", evidence=evidence, fix=None, schedule=())
        return finding
    if not is_known:
        summary = "the container runtime of {objects}, which kdoctor does not know."
        return Untested(node.object, "unknown", f"its runtime is {runtime or 'not told'}", summary)
    if runtime.startswith("cri-o:") and not bringer:
        return _cri_o(node, minor_of(runtime.partition("://")[2]) or target, target)
    return None


def _cri_o(node: NodeState, minor: int, target: int) -> Finding | None:
    """It has one minor version for each of Kubernetes, so it is upgraded with the kubelet."""
    if minor >= target:
        return None
    return Finding(
        code="node-runtime-unsupported",
        severity="warning" if minor < node.minor else "info",
        object=node.object,
        message=f"{node.object} runs {_runtime_of(node)}, which is made for Kubernetes 1.{minor}.",
        fix=Fix.manual("Upgrade CRI-O with the kubelet, to the same minor version"),
        schedule=(Due(target),),
    )


def _system(snapshot: Snapshot, node: NodeState, target: int) -> _Verdict:
    if not (system := node.software.os_image):
        summary = "the operating system of {objects}, which is not reported."
        return Untested(node.object, "unknown", "it does not tell its operating system", summary)
    if ends := _reached("system", system, node, target):
        return finding_on(snapshot, "node-os-unsupported", node.object, f"runs {system}", ends)
    return None


def _reached(subject: Subject, value: str, node: NodeState, target: int) -> list[End]:
    """A kubelet that is past an end already shows that it does not stop this node."""
    return [
        replace(each, severity="warning") if each.since <= node.minor else each
        for each in ends_of(subject, value, node)
        if each.since <= target and not (each.outlived_by and each.since <= node.minor)
    ]
