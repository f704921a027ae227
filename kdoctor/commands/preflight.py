"""Work out the change that a helm or kubectl command would make, without running it."""

import re
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory

from kdoctor.facts.objects import removed_apis
from kdoctor.model.errors import KdoctorError
from kdoctor.model.preflight import Access
from kdoctor.model.snapshot import Snapshot
from kdoctor.tools import helm, kubectl
from kdoctor.tools.command_lines import CommandLine
from kdoctor.tools.proposal import Proposal, Setting

_TOOLS = {"helm": helm, "kubectl": kubectl}
_PROGRAM = re.compile(r"(helm|kubectl)([-_.]?v?\d[\w.-]*)?(\.exe)?")  # helm3, kubectl-1.34


def read_command(words: Sequence[str]) -> tuple[CommandLine, Access]:
    name = Path(words[0]).name if words else ""
    if words and re.match(r"(helm|kubectl)\s", words[0]):
        raise KdoctorError("Give preflight the command without quotes around it.")
    if not (found := _PROGRAM.fullmatch(name)):
        other = f", not {name}" if re.fullmatch(r"[\w.-]+", name) else ""
        raise KdoctorError(
            f"preflight takes gitops, or a helm or a kubectl command{other}, as in "
            "`kdoctor preflight helm upgrade shop ./chart`."
        )
    tool = _TOOLS[found[1]]
    line = tool.read(words)
    return line, tool.access_of(line)


def propose(
    line: CommandLine,
    access: Access,
    namespace: str,
    *,
    cluster: Callable[[], Snapshot] | None,
    target_minor: int | None,
    seconds: float | None,
) -> Proposal:
    minor = target_minor or removed_apis.table().through
    with TemporaryDirectory(prefix="kdoctor-") as scratch:
        setting = Setting(
            access=access,
            namespace=namespace,
            cluster=cluster and cache(cluster),
            offline_minor=minor,
            is_minor_assumed=not (cluster or target_minor),
            offline_apis=partial(served_by, minor),
            seconds=seconds,
            scratch=Path(scratch),
        )
        proposal: Proposal = _TOOLS[line.program].propose(line, setting)
    return proposal


def served_by(minor: int, assumed: set[str]) -> set[str]:
    """Helm's own list has removed versions, and no kinds. Charts ask for the kinds that moved."""
    removals = removed_apis.table().removals
    gone = {each.api_version for each in removals if each.removed_in <= minor}
    left = [each for each in removals if each.removed_in > minor and "beta" in each.api_version]
    apis = {each for each in assumed if "alpha" not in each} - (
        gone - {e.api_version for e in left}
    )
    # A version is deprecated once it has a successor, and is removed three releases later or more.
    moved = (each for each in removals if each.removed_in <= minor + 3 and each.replacement in apis)
    return {
        *apis,
        *(f"{each.api_version}/{each.kind}" for each in left if each.api_version in apis),
        *(f"{each.replacement}/{each.kind}" for each in moved),
    }
