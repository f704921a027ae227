"""Time kdoctor beside kubectl on one real control plane, and print the result as Markdown."""

import argparse
import os
import platform
import re
import signal
import ssl
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import urllib3

from tests.lab import objects, scenes
from tests.lab.api import METADATA
from tests.lab.control_plane import ControlPlane
from tests.lab.fault_proxy import FaultProxy
from tests.lab.waiting import until

KDOCTOR = str(Path(sys.executable).with_name("kdoctor"))
SWEEP = "kubectl api-resources --verbs=list -o name | xargs -n1 kubectl get -A -o json"
PATCH_LOOP = """for name; do
  kubectl patch relics.gone.example.org "$name" -n default --type=merge \
    -p '{"metadata":{"finalizers":null}}' || exit
done"""
NAMESPACES = 50
CRDS_PER_OPERATOR = 10
# A child's peak memory starts at its parent's, so a small process has to do the measuring.
STOPWATCH = """
import resource, subprocess, sys, time
started = time.perf_counter()
code = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
sys.exit(code)
"""


class Cost(NamedTuple):
    seconds: float
    megabytes: float | None = None


class Reading(NamedTuple):
    """What it costs to read a cluster of one size."""

    size: int
    check: Cost
    start_up: Cost
    floor: Cost
    sweep: Cost


def say(news):
    print(news, file=sys.stderr, flush=True)


def in_parallel(work, items, threads=8):
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, items))


def group_of(crd_number):
    return f"product{crd_number // CRDS_PER_OPERATOR}.example.com"


def install_operators(api, crds):
    for number in range(NAMESPACES):
        api.create(objects.namespace(f"team-{number}"))
    in_parallel(lambda n: scenes.install_crd(api, f"Kind{n}", group_of(n)), range(crds))
    for group in sorted(set(map(group_of, range(crds)))):
        scenes.install_operator(api, f"{group.partition('.')[0]}-operator", [group])


def nth_object(number, crds):
    """Of every ten: a pod, a Secret, two ConfigMaps and six custom objects, two with finalizers."""
    tens, place = divmod(number, 10)
    path = f"team-{tens % NAMESPACES}/object-{number}"
    metadata = {
        "labels": {"app.kubernetes.io/name": f"app-{tens % 97}", "tier": "backend"},
        "annotations": {"example.com/revision": f"{number:040x}"},
    }
    settings = {f"setting{each}": f"value-{number}-{each}" for each in range(10)}
    if place == 0:
        return objects.pod(path, metadata=metadata)
    if place == 1:
        return objects.secret(path, metadata=metadata)
    if place < 4:
        return objects.config_map(path, metadata=metadata, data=settings)
    crd = (tens * 6 + place) % crds
    group = group_of(crd)
    finalizers = [f"{group}/cleanup"] if place >= 8 else []
    return objects.widget(
        path, f"Kind{crd}", f"{group}/v1", metadata=metadata, finalizers=finalizers, spec=settings
    )


def make_stuck(api, names):
    """Deleted objects whose finalizer has no controller."""
    if not api.get(objects.crd("Relic", "gone.example.org")):
        scenes.install_crd(api, "Relic", "gone.example.org")
    held = {"finalizers": ["gone.example.org/cleanup"]}
    relics = [objects.widget(f"default/{n}", "Relic", "gone.example.org/v1", **held) for n in names]
    in_parallel(lambda relic: api.delete(api.create(relic)), relics)
    return api.collection(relics[0])


def environment(cluster):
    return cluster.environment | {"KDOCTOR_STATE_DIR": str(cluster.folder / "state")}


def measure(cluster, *command):
    done = subprocess.run(
        [sys.executable, "-Sc", STOPWATCH, *map(str, command)],
        env=environment(cluster),
        cwd=cluster.folder,
        capture_output=True,
        text=True,
    )
    if done.returncode:
        sys.exit(f"{command[:3]} ended with exit code {done.returncode}. {done.stderr[-2000:]}")
    return Cost(*map(float, done.stdout.split()))


def swept_paths(cluster):
    """The metadata lists that a full check asks for."""
    requests = requests_of(cluster, "check")
    return sorted({each.path for each in requests if "PartialObject" in each.headers["accept"]})


def requests_of(cluster, *arguments):
    with FaultProxy(cluster) as proxy:
        measure(cluster, KDOCTOR, *arguments, "--kubeconfig", proxy.kubeconfig)
        return proxy.log


def floor(cluster, paths):
    trust = ssl.create_default_context(cafile=cluster.ca_file)
    trust.verify_flags &= ~ssl.VERIFY_X509_STRICT
    headers = {
        "Authorization": f"Bearer {cluster.tokens['admin']}",
        "Accept": METADATA,
        "Accept-Encoding": "gzip",
    }
    with urllib3.PoolManager(ssl_context=trust, maxsize=8, headers=headers) as pool:

        def fetch(path):
            url = f"{cluster.server}{path}?resourceVersion=0"
            return pool.request("GET", url, decode_content=False, timeout=300).status

        started = time.perf_counter()
        assert set(in_parallel(fetch, paths)) == {200}
        return Cost(time.perf_counter() - started)


def median(costs):
    peaks = [cost.megabytes for cost in costs if cost.megabytes]
    return Cost(statistics.median(cost.seconds for cost in costs), max(peaks, default=None))


def await_calm(cluster):
    """The garbage collector goes on digesting a load for a while, on the same cores."""

    def is_calm():
        before = cluster.cpu_seconds()
        time.sleep(3)
        return cluster.cpu_seconds() - before < 0.6

    until(is_calm, "the control plane to be idle", timeout=300)


def time_reading(cluster, size, runs):
    paths = swept_paths(cluster)  # which also warms the server's caches for all
    await_calm(cluster)

    def turn():
        check = measure(cluster, KDOCTOR, "check", "--fail-on", "warning")
        return check, measure(cluster, KDOCTOR, "--version"), floor(cluster, paths)

    # In turns, and on both sides of the sweep, so that a busy spell on the machine hits all alike.
    turns = [turn() for _ in range(runs // 2)]
    say("Sweeping with kubectl...")
    sweep = measure(cluster, "sh", "-c", SWEEP)
    turns += [turn() for _ in range(runs - runs // 2)]
    return Reading(size, *map(median, zip(*turns, strict=True)), sweep)


def time_freeing(cluster, stuck, sample):
    """The costs of `fix`, and of the kubectl loop scaled to as many objects."""
    names = [f"sample-{number}" for number in range(sample)]
    make_stuck(cluster.api, names)
    await_calm(cluster)
    loop = measure(cluster, "sh", "-c", PATCH_LOOP, "sh", *names)
    relics = make_stuck(cluster.api, [f"relic-{number}" for number in range(stuck)])
    await_calm(cluster)
    fix = measure(cluster, KDOCTOR, "fix", "finalizers", "--yes", "--stuck-after", "0s")
    assert not cluster.api.find(f"{relics}?limit=1")["items"]
    assert len(list(cluster.folder.glob("state/runs/*/*_Relic_*.json"))) == stuck
    return fix, loop._replace(seconds=loop.seconds * stuck / sample)


def types_listed(cluster):
    """By each check that has no need to sweep."""
    commands = ["apiservices", f"requirements --require-crd kind0s.{group_of(0)}"]
    for command in commands:
        paths = {each.path for each in requests_of(cluster, "check", *command.split())}
        yield command.split()[0], sum(bool(re.match("/(api|apis/.+)/v.+/.", p)) for p in paths)


def costs(readings, fix, loop, options):
    for each in readings:
        yield "`kdoctor check`", each.size, each.check
        yield "start-up (`kdoctor --version`)", each.size, each.start_up
        yield "the floor", each.size, each.floor
        yield "the kubectl sweep", each.size, each.sweep
    yield "`kdoctor fix finalizers --yes --stuck-after 0s`", options.stuck, fix
    yield f"`kubectl patch` loop, timed on {options.sample} objects and scaled", options.stuck, loop


def targets(readings, fix, loop, narrow):
    """Each as its wording, the figure, and whether it is met."""
    small, large = readings[0], readings[-1]
    check, at = large.check, f"At {large.size:,} objects, `check`"
    ratio = large.sweep.seconds / check.seconds
    yield f"{at} is at least 25 times faster than the sweep", f"{ratio:.1f} times", ratio >= 25
    ratio = check.seconds / (large.floor.seconds + large.start_up.seconds)
    yield f"{at} takes at most 2 times (floor + start-up)", f"{ratio:.2f} times", ratio <= 2
    yield f"{at} needs under 200 MB", f"{check.megabytes:.0f} MB", check.megabytes < 200
    ratio, growth = check.seconds / small.check.seconds, large.size / small.size
    wording = f"{growth:g} times the objects take at most {growth:g} times as long"
    yield wording, f"{ratio:.1f} times", ratio <= growth
    ratio = loop.seconds / fix.seconds
    yield "`fix` is at least 20 times faster than the loop", f"{ratio:.1f} times", ratio >= 20
    for name, listed in narrow:
        yield f"`check {name}` does not sweep", f"types listed: {listed}", listed <= 2


def setting(cluster):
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
    return (
        f"{cores} cores ({processor[1] if processor else platform.machine()})"
        f" and {memory:.0f} GB, shared with the control plane. "
        f"Python {platform.python_version()}, {', '.join(versions)}."
    )


def print_report(cluster, options, readings, fix, loop, narrow):
    print("| measurement | objects | seconds | peak MB |\n|---|--:|--:|--:|")
    for what, size, (seconds, megabytes) in costs(readings, fix, loop, options):
        peak = f"{megabytes:,.0f}" if megabytes else ""
        print(f"| {what} | {size:,} | {seconds:.2f} | {peak} |")
    print("\n| target | measured | met |\n|---|--:|---|")
    for wording, figure, met in targets(readings, fix, loop, narrow):
        print(f"| {wording} | {figure} | {'yes' if met else 'NO'} |")
    print(f"""
- The cluster has {options.crds} CRDs. A fifth of the objects have a running operator's finalizer.
- The sweep is `{SWEEP}`.
- The floor fetches the same metadata lists from the watch cache on 8 threads, and drops the bytes.
- `check`, start-up and the floor are medians of {options.runs} runs; the rest ran once.
- Peak MB is that of the largest single process.
- `fix` writes its backups, and reads the other {readings[-1].size:,} objects at each look.
- {setting(cluster)}""")


def keep_up(cluster):
    print(f"\nKUBECONFIG={cluster.kubeconfig}", flush=True)
    say(f"The cluster stays up until Enter, or SIGTERM to process {os.getpid()}.")
    with suppress(KeyboardInterrupt):
        if not sys.stdin.readline():  # in the background, there is no Enter to wait for
            signal.pause()


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--crds", type=int, default=200)
    parser.add_argument("--objects", type=int, nargs="+", default=[5_000, 50_000], help="sizes")
    parser.add_argument("--stuck", type=int, default=5_000, help="objects for fix to free")
    parser.add_argument("--sample", type=int, default=100, help="objects for kubectl to free")
    parser.add_argument("--runs", type=int, default=9, help="of each quick measurement")
    parser.add_argument("--keep", action="store_true", help="keep the cluster up, for profiling")
    parser.add_argument("--load-only", action="store_true", help="--keep, with nothing measured")
    return parser.parse_args()


def run(cluster, options):
    say(f"Installing {options.crds} CRDs...")
    install_operators(cluster.api, options.crds)
    readings, loaded = [], 0
    for size in sorted(options.objects):
        say(f"Loading {size:,} objects...")
        in_parallel(lambda n: cluster.api.create(nth_object(n, options.crds)), range(loaded, size))
        loaded = size
        until(lambda: cluster.run(KDOCTOR, "check", check=False).returncode == 0, "a clean check")
        if not options.load_only:
            readings.append(time_reading(cluster, size, options.runs))
    if readings:
        narrow = list(types_listed(cluster))
        say(f"Freeing {options.stuck:,} stuck objects...")
        fix, loop = time_freeing(cluster, options.stuck, options.sample)
        print_report(cluster, options, readings, fix, loop, narrow)


def main():
    options = parse_options()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the cluster is removed
    with (
        tempfile.TemporaryDirectory(prefix="kdoctor-bench-") as folder,
        ControlPlane(Path(folder)) as cluster,
    ):
        run(cluster, options)
        if options.keep or options.load_only:
            keep_up(cluster)


if __name__ == "__main__":
    main()
