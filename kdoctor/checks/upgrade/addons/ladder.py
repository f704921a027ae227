"""The versions of an add-on that lead from the cluster's minor version to the target."""

from collections.abc import Iterator

from kdoctor.checks.upgrade.addons.installed import Installed
from kdoctor.checks.upgrade.addons.table import show
from kdoctor.model.addons import Minors, Version
from kdoctor.model.findings import Due


def climb(addon: Installed, reach: int, current: int, target: int) -> Iterator[tuple[Due, str]]:
    """Each step, with the version that it leads to. `reach` is the last minor that it supports."""
    what = addon.project.name
    if addon.project.is_in_lockstep:
        if reach < current:
            yield Due(min(current + 1, target), f"Upgrade {what} to 1.{current}"), f"1.{current}"
        for minor in range(max(current, reach) + 1, target + 1):
            work = f"Upgrade {what} to 1.{minor} as soon as the control plane is on 1.{minor}"
            yield Due(minor, work), f"1.{minor}"
        return
    held = addon.version or (0, 0, 0)
    while reach < target:
        minor = min(max(current, reach) + 1, target)
        before = max(current, minor - 1)
        newer = {v: said.minors for v, said in addon.project.listed if v > held}
        if not (best := _best(newer, before, minor, target)):
            advice = "Replace" if addon.project.retirement else "Look for a newer release of"
            yield Due(minor, f"{advice} {what}: no known version supports 1.{minor}"), ""
            return
        held, reach = best, newer[best].high
        work = f"Upgrade {what} to {show(held)}"
        if newer[best].low > before:
            work += f" as soon as the control plane is on 1.{minor}, since it needs that version"
        yield Due(minor, work), show(held)


def _best(versions: dict[Version, Minors], before: int, minor: int, target: int) -> Version | None:
    """The oldest of those that last longest, and that can be installed beforehand if any can."""
    fit = [version for version, each in versions.items() if each.low <= minor <= each.high]
    return min(
        fit,
        key=lambda each: (versions[each].low > before, -min(versions[each].high, target), each),
        default=None,
    )
