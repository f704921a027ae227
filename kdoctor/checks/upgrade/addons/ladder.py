"""The versions of an add-on that lead from the cluster's minor version to the target."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from kdoctor.checks.upgrade.addons.installed import Installed
from kdoctor.checks.upgrade.addons.table import show
from kdoctor.model.addons import Minors, Version
from kdoctor.model.findings import Due

# Cilium, Istio, Longhorn and others must not skip a version, which no table of ranges tells.
_SKIPPING = ", and read its upgrade notes for the versions in between"


class Step(NamedTuple):
    due: Due
    version: str  # empty if none is known
    skips: bool = False


def climb(addon: Installed, reach: int, current: int, target: int) -> Iterator[Step]:
    """`reach` is the last minor version of Kubernetes that the add-on supports now."""
    name = addon.project.name
    if addon.project.is_in_lockstep:
        if reach < current:
            due = Due(min(current + 1, target), f"Upgrade {name} to 1.{current}")
            yield Step(due, f"1.{current}")
        for minor in range(max(current, reach) + 1, target + 1):
            work = f"Upgrade {name} to 1.{minor} {_once_on(minor)}"
            yield Step(Due(minor, work, is_after=True), f"1.{minor}")
        return
    held = addon.version or (0, 0, 0)
    stated = [(v, said.minors) for v, said in addon.project.listed if not said.is_only_a_minimum]
    while reach < target:
        minor = min(max(current, reach) + 1, target)
        before = max(current, minor - 1)
        newer = {version: minors for version, minors in stated if version > held}
        if not (best := _best(newer, before, minor, target)):
            advice = "Replace" if addon.project.retirement else "Look for a newer release of"
            yield Step(Due(minor, f"{advice} {name}: no known version supports 1.{minor}"), "")
            return
        can_go_first, skips = newer[best].low <= before, best[:2] > (held[0], held[1] + 1)
        work = f"Upgrade {name} to {show(best)}"
        if not can_go_first:
            work += f" {_once_on(minor)}"
        due = Due(minor, work + (_SKIPPING if skips else ""), is_after=not can_go_first)
        yield Step(due, show(best), skips)
        held, reach = best, newer[best].high


def in_short(addon: Installed, steps: Sequence[Step], current: int, target: int) -> str:
    """The whole ladder in one sentence."""
    name, first = addon.project.name, steps[0]
    ending = _SKIPPING if any(each.skips for each in steps) else ""
    if len(steps) > 1 and addon.project.is_in_lockstep:
        versions = ", then ".join(each.version for each in steps)
        return f"Upgrade {name} in step with the control plane ({versions})"
    if len(steps) > 1:
        rungs = (f"{each.version or 'no known version'} for 1.{each.due.minor}" for each in steps)
        return f"Upgrade {name} in steps ({', then '.join(rungs)}){ending}"
    if first.due.is_after or not first.version or current == target:
        return first.due.work
    if first.due.minor > current + 1:
        return f"Upgrade {name} to {first.version} before the step to 1.{first.due.minor}{ending}"
    return f"Upgrade {name} to {first.version}, which supports 1.{current} to 1.{target}{ending}"


def _once_on(minor: int) -> str:
    return f"as soon as the control plane is on 1.{minor}"


def _best(versions: dict[Version, Minors], before: int, minor: int, target: int) -> Version | None:
    """The oldest of those that last longest, and that can be installed beforehand if any can."""
    fit = [version for version, each in versions.items() if each.low <= minor <= each.high]
    return min(
        fit,
        key=lambda each: (versions[each].low > before, -min(versions[each].high, target), each),
        default=None,
    )
