"""Reads what `kubectl drain` would be told."""

import re
from datetime import timedelta

from kdoctor.model.errors import KdoctorError
from kdoctor.model.options import Change
from kdoctor.model.preflight import Draining, Preflight
from kdoctor.model.selectors import parse_selector
from kdoctor.model.shapes import LabelSelector
from kdoctor.tools.command_lines import CommandLine

_SECONDS = {"h": 3600, "m": 60, "s": 1}


def drain(line: CommandLine) -> Change:
    selector = _selector(line, "--selector") if line.value("--selector") else None
    if bool(line.arguments) == bool(selector):
        raise KdoctorError("`kubectl drain` needs either the names of nodes or -l.")
    grace, skip = _seconds(line, "--grace-period"), _seconds(line, "--skip-wait-for-delete-timeout")
    # Its form has been checked, and less than a second makes no difference.
    terms = re.findall(r"([\d.]+)([hms])(?!s)", line.value("--timeout"))
    draining = Draining(
        nodes=tuple(map(_node, line.arguments)),
        selector=selector,
        pod_selector=_selector(line, "--pod-selector"),
        force=line.is_on("--force"),
        ignores_daemon_sets=line.is_on("--ignore-daemonsets"),
        deletes_empty_dirs=line.is_on("--delete-emptydir-data", "--delete-local-data"),
        evicts=not line.is_on("--disable-eviction"),
        grace_seconds=grace if grace >= 0 else None,
        timeout_seconds=sum(float(number) * _SECONDS[unit] for number, unit in terms),
        skips_deleted_after=timedelta(seconds=skip) if skip > 0 else None,
    )
    return Change(preflight=Preflight(draining=draining))


def _node(word: str) -> str:
    kind, _, name = word.rpartition("/")
    if kind.lower() not in ("", "no", "node", "nodes") or not name:
        raise KdoctorError("`kubectl drain` takes nodes, as NAME or node/NAME.")
    return name


def _selector(line: CommandLine, flag: str) -> LabelSelector:
    try:
        return parse_selector(line.value(flag))
    except KdoctorError as error:
        raise KdoctorError(str(error).replace("-l", flag, 1)) from None


def _seconds(line: CommandLine, flag: str) -> int:
    if not re.fullmatch(r"[-+]?\d{1,12}", value := line.value(flag, "-1")):
        raise KdoctorError(f"kubectl's {flag} must be a whole number of seconds.")
    return int(value)
