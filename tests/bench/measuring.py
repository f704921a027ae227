"""Run a command against the control plane, and tell what it cost."""

import statistics
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from tests.lab.fault_proxy import FaultProxy
from tests.lab.waiting import until

KDOCTOR = str(Path(sys.executable).with_name("kdoctor"))
# A child's peak memory starts at its parent's, so a small process has to do the measuring.
_STOPWATCH = """
import resource, subprocess, sys, time
started = time.perf_counter()
code = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - started, used.ru_utime + used.ru_stime, used.ru_maxrss / 1024)
sys.exit(code)
"""


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float | None = None
    megabytes: float | None = None


def say(news):
    print(time.strftime("%X"), news, file=sys.stderr, flush=True)


def in_parallel(work, items, threads=8):
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, items))


def measure(cluster, *command, exit_code=0):
    done = subprocess.run(
        [sys.executable, "-Sc", _STOPWATCH, *map(str, command)],
        env=cluster.environment | {"KDOCTOR_STATE_DIR": str(cluster.folder / "state")},
        cwd=cluster.folder,
        capture_output=True,
        text=True,
    )
    if done.returncode != exit_code:
        sys.exit(f"{command[:3]} ended with exit code {done.returncode}. {done.stderr[-2000:]}")
    return Cost(*map(float, done.stdout.split()))


def median(costs):
    """Of the times. The memory is the highest."""
    seconds, cpu_seconds, megabytes = zip(*costs, strict=True)
    if None in megabytes:
        return Cost(statistics.median(seconds))
    return Cost(statistics.median(seconds), statistics.median(cpu_seconds), max(megabytes))


def requests_of(cluster, *arguments):
    with FaultProxy(cluster) as proxy:
        measure(cluster, KDOCTOR, *arguments, "--kubeconfig", proxy.kubeconfig)
        return proxy.log


def await_calm(cluster):
    """The garbage collector goes on digesting a load for a while, on the same cores."""

    def is_calm():
        before = cluster.cpu_seconds()
        time.sleep(3)
        return cluster.cpu_seconds() - before < 0.6

    until(is_calm, "the control plane to be idle", timeout=300)
