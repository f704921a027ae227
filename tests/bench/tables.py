"""Print figures as Markdown."""

import os
import platform
import re
from pathlib import Path

from tests.bench.measuring import KDOCTOR, say


def print_costs(what, unit, rows):
    """Each row is a name, a size in `unit`, and a cost."""
    print(f"\n| {what} | {unit} | seconds | CPU seconds | peak MB |\n|---|--:|--:|--:|--:|")
    for name, size, (seconds, cpu_seconds, megabytes) in rows:
        used = f"{cpu_seconds:.2f} | {megabytes:,.0f}" if megabytes else " | "
        print(f"| {name} | {size:,} | {seconds:.2f} | {used} |")


def print_ratios(rows):
    """Each row is a wording, the figure, and the target that it misses, if any."""
    rows = list(rows)
    print("\n| comparison | measured |\n|---|--:|")
    for wording, figure, _ in rows:
        print(f"| {wording} | {figure} |")
    for wording, figure, missed in rows:
        if missed:  # beside the tables, since the manual gives no targets
            say(f"MISSED: {wording} is {figure}, and should be {missed}.")


def at_most(wording, limit, figure):
    return wording, f"{round(figure, 1):g}", f"at most {limit:g}" * (figure > limit)


def at_least(wording, limit, figure):
    return wording, f"{round(figure, 1):g}", f"at least {limit:g}" * (figure < limit)


def print_setting(cluster):
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    cores = len(os.sched_getaffinity(0))
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    versions = [
        cluster.run(*command).stdout.splitlines()[0].replace("Client Version:", "kubectl")
        for command in (
            (KDOCTOR, "--version"),
            ("kube-apiserver", "--version"),
            ("etcd", "--version"),
            ("kubectl", "version", "--client"),
        )
    ]
    print(
        f"\n{cores} cores ({processor[1] if processor else platform.machine()})"
        f" and {memory:.0f} GB, shared with the control plane. "
        f"Python {platform.python_version()}, {', '.join(versions)}.",
        flush=True,
    )
