"""Whether the add-ons support the target, by their charts and by their projects' statements."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from kdoctor.checks.upgrade.addons import charts
from kdoctor.checks.upgrade.addons.installed import (
    Installed,
    installed,
    is_the_providers,
    unknown_operators,
)
from kdoctor.checks.upgrade.addons.ladder import climb, in_short
from kdoctor.checks.upgrade.addons.table import Statement, cited, newest_kubernetes, show
from kdoctor.facts.installations.helm.releases import are_all_read
from kdoctor.model.check import Code
from kdoctor.model.findings import Finding, Fix, Passed, Result, Severity, Untested
from kdoctor.model.grouping import grouped
from kdoctor.model.refs import minor_of
from kdoctor.model.snapshot import Snapshot
from kdoctor.model.words import count, some
from kdoctor.resources.pod_sets import pod_set_queries

CODES = charts.CODES | {
    "addon-unsupported": Code(
        "An add-on's project does not support this version of it on the target. It is a warning "
        "beyond the tested range, and an error against a stated requirement.",
        "Upgrade the add-on first. Read its upgrade notes, since some must not skip a version.",
    ),
    "addon-too-new": Code(
        "An add-on's project supports this version of it only on versions of Kubernetes that are "
        "newer than the target. An upgrade of the cluster brings it closer.",
        "Choose a later target, or an older version of the add-on.",
    ),
    "addon-retired": Code(
        "An add-on's project has ended. It gets no security fixes, and no release for later "
        "versions of Kubernetes.",
        "Plan its replacement.",
    ),
}
_MOST_NAMES = 6


class _Unknown(NamedTuple):
    addon: Installed
    why: str  # the same for many add-ons, which then share a line


class _Supported(NamedTuple):
    addon: Installed
    sentence: str


def run(snapshot: Snapshot, target: int) -> Iterator[Result]:
    offline = snapshot.options.change.offline
    current = target if offline else minor_of(snapshot.cluster.version) or target
    verdicts = [_judge(snapshot, each, current, target) for each in installed(snapshot)]
    if not offline:
        yield from charts.run(snapshot, current, target)
    yield from (each for each in verdicts if isinstance(each, Finding))
    unknown = (each for each in verdicts if isinstance(each, _Unknown))
    for why, alike in grouped(unknown, lambda each: each.why).items():
        names = some(dict.fromkeys(str(each.addon) for each in alike), _MOST_NAMES)
        for addon, _ in alike:
            yield Untested(addon.ref, "unknown", f"{addon}: {why}", f"{names} ({why}).")
    for each in unknown_operators(snapshot):
        why = "not in the table of add-ons"
        yield Untested(each.ref, "unknown", why, f"{{objects}} ({why}).")
    supported = [each for each in verdicts if isinstance(each, _Supported)]
    queries = pod_set_queries(snapshot.options.namespace).values()
    if supported and (offline or (snapshot.has(*queries) and are_all_read(snapshot))):
        yield _passed(supported, len(verdicts), target)


def _passed(supported: Sequence[_Supported], known: int, target: int) -> Passed:
    share = f"{len(supported)} of " if len(supported) < known else ""
    names = some(dict.fromkeys(str(each.addon) for each in supported))
    verb = "supports" if len(supported) == 1 else "support"
    return Passed(
        f"{share}{count(known, 'known add-on')} {verb} 1.{target}: {names}.",
        tuple(dict.fromkeys((str(each.addon), each.sentence) for each in supported)),
    )


def _judge(
    snapshot: Snapshot, addon: Installed, current: int, target: int
) -> Finding | _Unknown | _Supported:
    verdict: Finding | _Unknown | _Supported
    if all(is_the_providers(snapshot, each) for each in addon.members):
        verdict = _Unknown(addon, "the provider upgrades it with the cluster")
    else:
        verdict = _by_statement(snapshot, addon, current, target)
    ended = addon.project.retirement
    if not ended or (isinstance(verdict, Finding) and verdict.code == "addon-unsupported"):
        return verdict
    said = [f"it supports 1.{target}"] if isinstance(verdict, _Supported) else []
    message = f"{addon.title} is retired. {ended.retired.removesuffix('.')}."
    fix = Fix.manual(f"Plan a replacement for {addon.project.name}")
    return _finding(addon, "addon-retired", "warning", message, [*said, cited(ended)], fix=fix)


def _by_statement(
    snapshot: Snapshot, addon: Installed, current: int, target: int
) -> Finding | _Unknown | _Supported:
    project, version = addon.project, addon.version
    if not (project.listed or project.is_in_lockstep):
        return _Unknown(addon, "the project makes no statement for each version")
    if not version:
        return _Unknown(addon, "neither the image nor a chart tells the version")
    said = project.statement(version)
    if not said or (said.is_only_a_minimum and said.minors.low <= target):
        # What is older than a version that ends before the target cannot have been tested on it.
        newer = (each for each in project.listed if each[0] > version)
        later = next((each for each in newer if not each[1].is_only_a_minimum), None)
        if later and later[1].minors.high < min(target, newest_kubernetes(later[1].entry)):
            says = f"it is older than {show(later[0])}, for which {_range(later[1])}"
            return _too_old(addon, later[1], "warning", says, current, target, reach=0)
        if said:
            return _Unknown(addon, f"the project states only a minimum, which 1.{target} meets")
        return _Unknown(addon, "the table of add-ons does not know this version")
    low, high = said.minors
    if target < low:
        return _too_new(addon, said, target)
    # A project cannot have said anything of a Kubernetes that did not exist yet.
    is_dated = said.entry not in snapshot.options.addons and not said.entry.lockstep
    newest = newest_kubernetes(said.entry)
    if is_dated and newest <= high and newest < target:
        return _Unknown(addon, f"the table of add-ons ends at 1.{newest}")
    if target > high:
        is_required = said.requires and target > said.requires.high
        severity: Severity = "error" if is_required else "warning"
        return _too_old(addon, said, severity, _range(said), current, target, reach=high)
    return _Supported(addon, f"Its project supports {said.minors}; {cited(said.entry)}.")


def _range(said: Statement) -> str:
    if said.entry.lockstep:
        return "its minor version should match that of the control plane"
    if said.requires == said.minors:
        return f"the project requires Kubernetes {said.minors}"
    return f"the project tests or supports Kubernetes {said.minors}"


def _too_old(
    addon: Installed,
    said: Statement,
    severity: Severity,
    says: str,
    current: int,
    target: int,
    reach: int,
) -> Finding:
    steps = list(climb(addon, reach, current, target))
    evidence = [says, cited(said.entry)]
    if ended := addon.project.retirement:
        evidence.insert(1, f"the project is retired. {ended.retired}")
    verb = "does not support" if severity == "error" else "is not known to work on"
    return _finding(
        addon,
        "addon-unsupported",
        severity,
        f"{addon.title}{' is retired, and' if ended else ''} {verb} Kubernetes 1.{target}.",
        evidence,
        {"upgradeTo": [each.version for each in steps if each.version]},
        fix=Fix.manual(in_short(addon, steps, current, target)),
        schedule=tuple(each.due for each in steps),
    )


def _too_new(addon: Installed, said: Statement, target: int) -> Finding:
    severity: Severity = "info"
    if said.requires and target < said.requires.low:
        # If it runs on the older cluster today, the upgrade is not what breaks it.
        severity = "error" if addon.members[0].location else "warning"
    message = f"{addon.title} is meant for a newer Kubernetes than 1.{target}."
    evidence = [_range(said), cited(said.entry)]
    fix = CODES["addon-too-new"].fix
    return _finding(addon, "addon-too-new", severity, message, evidence, fix=fix)


def _finding(
    addon: Installed,
    code: str,
    severity: Severity,
    message: str,
    evidence: Sequence[str],
    details: dict[str, Any] | None = None,
    **more: Any,
) -> Finding:
    version = ".".join(map(str, addon.version)) if addon.version else None
    return Finding(
        code=code,
        severity=severity,
        object=addon.ref,
        part=addon.project.name,
        location=addon.members[0].location,
        message=message,
        evidence=(*evidence, f"{addon.ref} is recognised by {addon.basis}"),
        details={"addon": addon.project.name, "version": version, **(details or {})},
        **more,
    )
