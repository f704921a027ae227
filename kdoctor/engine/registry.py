"""The checks that exist: built in, and from plugins."""

import sys
from contextlib import redirect_stdout
from dataclasses import dataclass
from importlib.metadata import entry_points

from kdoctor.checks import BUILT_IN
from kdoctor.engine.plugins import describe_in_plugin, valid_check
from kdoctor.model.check import Check
from kdoctor.model.errors import KdoctorError, did_you_mean
from kdoctor.model.findings import Unread

ENTRY_POINT_GROUP = "kdoctor.checks"


@dataclass(frozen=True)
class Registry:
    checks: dict[str, Check]
    broken: dict[str, Unread]  # plugins that did not load, by entry point name

    def require(self, *names: str) -> None:
        for name in names:
            if name not in self.checks and name not in self.broken:
                hint = did_you_mean(name, self.checks)
                known = ", ".join(self.checks)
                raise KdoctorError(f"There is no check {name!r}{hint}; the checks are {known}.")

    def downstream_of(self, names: tuple[str, ...]) -> list[str]:
        """The checks whose findings may be symptoms of these."""
        return [name for name, check in self.checks.items() if set(check.upstream) & set(names)]


def load_registry() -> Registry:
    checks = {check.name: check for check in BUILT_IN}
    broken = {}
    for entry in sorted(entry_points(group=ENTRY_POINT_GROUP), key=lambda each: each.name):
        try:
            with redirect_stdout(sys.stderr):  # stdout is the report's
                check = valid_check(entry.load())
            if check.name in checks:
                raise ValueError(f"there is a check {check.name!r} already")
        except (Exception, SystemExit) as error:
            message = f"the plugin {entry.value} failed to load: {describe_in_plugin(error)}"
            broken[entry.name] = Unread(f"check:{entry.name}", "plugin-failed", message)
            continue
        checks[check.name] = check
    return Registry(checks, broken)
