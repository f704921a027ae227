"""Components that would be too far behind the API server."""

from collections.abc import Iterator

from kdoctor.checks.upgrade.nodes.details import DAEMON_SETS, Component, components
from kdoctor.model.check import Code
from kdoctor.model.findings import Due, Finding, Fix, Passed, Result, Severity, Untested
from kdoctor.model.grouping import grouped
from kdoctor.model.refs import minor_of
from kdoctor.model.snapshot import Snapshot
from kdoctor.model.words import count, some
from kdoctor.resources.nodes import NODES

CODES = {
    "kubelet-too-old": Code(
        "The kubelet would be further behind the target than Kubernetes supports: three minor "
        "versions, or two for kubelets before 1.25. It is an error if that holds at the next minor "
        "version, and otherwise a warning, or info if the node is as new as the control plane.",
        "Upgrade the node first.",
    ),
    "kube-proxy-too-old": Code(
        "kube-proxy would be further behind the target than Kubernetes supports. The rule is the "
        "same as for the kubelet.",
        "Upgrade kube-proxy first. Managed clusters often leave that add-on to you.",
    ),
    "control-plane-too-old": Code(
        "A static pod of the control plane is a minor version behind the API server. Kubernetes "
        "does not support a gap of two versions.",
        "Finish the last upgrade on that node first.",
    ),
}
_UPGRADED = {"kubelet": "the nodes", "kube-proxy": "kube-proxy"}


def run(snapshot: Snapshot, target: int) -> Iterator[Result]:
    snapshot.need(NODES, DAEMON_SETS)
    current = minor_of(snapshot.cluster.version) or target
    kubelets = [
        Component("kubelet", each.ref("", "Node"), each.status.node_info.kubelet_version)
        for each in snapshot.objects(NODES)
        # It is no kubelet, and reports a version that no upgrade changes.
        if each.metadata.labels.get("type") != "virtual-kubelet"
    ]
    for name, alike in grouped([*kubelets, *components(snapshot)], lambda e: e.name).items():
        if name in _UPGRADED:
            results = [said for each in alike if (said := _judged(each, current, target))]
            yield from results
            if not results:
                yield _passed(name, alike, target)
        elif target > current:
            yield from _left_behind(alike, current)


def _judged(component: Component, current: int, target: int) -> Finding | Untested | None:
    name, ref, version = component
    if not (minor := minor_of(version)):
        summary = f"the version of {name} in {{objects}}, which is not known."
        return Untested(ref, "unknown", f"the version of {name} is not known", summary)
    if _first_too_new(minor) > target:
        return None
    severity: Severity = "error"
    work = f"Upgrade {'the node' if name == 'kubelet' else name} first"
    if _first_too_new(minor) > current + 1:
        # An upgrade of the nodes at each step cures it, but may leave kube-proxy behind.
        severity = "info" if name == "kubelet" and minor >= current else "warning"
        work = f"Upgrade {_UPGRADED[name]} before the step to 1.{_first_too_new(minor)}"
    return Finding(
        code=f"{name}-too-old",
        severity=severity,
        object=ref,
        message=f"{ref} runs {name} {version}, too old for 1.{target}.",
        evidence=(f"{name} 1.{minor} supports API servers up to 1.{_first_too_new(minor) - 1}",),
        fix=Fix.manual(work),
        schedule=tuple(_upgrades(name, minor, current, target)),
    )


def _first_too_new(minor: int) -> int:
    return minor + (4 if minor >= 25 else 3)


def _upgrades(name: str, minor: int, current: int, target: int) -> Iterator[Due]:
    """Each as late as can be, to the version that the API server then has."""
    while (due := _first_too_new(minor)) <= target:
        minor = max(due - 1, current)
        yield Due(min(minor + 1, target), f"Upgrade {_UPGRADED[name]} to 1.{minor}")


def _passed(name: str, alike: list[Component], target: int) -> Passed:
    items = tuple(
        (f"{name} {version}", f"Recent enough for 1.{target}: {some(e.object for e in those)}.")
        for version, those in sorted(grouped(alike, lambda each: each.version).items())
    )
    what = f"The kubelet on {count(len(alike), 'node')}" if name == "kubelet" else name
    return Passed(f"{what} is recent enough for 1.{target}.", items)


def _left_behind(alike: list[Component], current: int) -> Iterator[Finding]:
    for name, ref, version in alike:
        if ref.kind == "Pod" and (minor_of(version) or current) < current:
            yield Finding(
                code="control-plane-too-old",
                severity="error",
                object=ref,
                message=f"{ref} runs {name} {version}, too old for 1.{current + 1}.",
                fix=Fix.manual(f"Finish the control plane's upgrade to 1.{current}"),
                schedule=(Due(current + 1),),
            )
