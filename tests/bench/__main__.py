"""Time kdoctor beside kubectl on a real control plane, and print the result as Markdown."""

import argparse
import os
import signal
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path

from tests.bench import gitops, preflight, production, small_objects, upgrade
from tests.bench.measuring import say
from tests.bench.tables import print_setting
from tests.lab.control_plane import ControlPlane

# Those with the same function share a control plane.
BENCHMARKS = {
    "production": production.run,
    "small": small_objects.run,
    "fix": small_objects.run,
    "preflight": preflight.run,
    "gitops": gitops.run,
    "upgrade": upgrade.run,
}


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("benchmarks", nargs="*", help=f"of {', '.join(BENCHMARKS)}; by default all but the last")
    add("--pods", type=int, nargs="+", default=[1_000, 10_000], help="production: the sizes")
    add("--data", type=Path, help="production: keep each size here, and start from what is kept")
    add("--objects", type=int, nargs="+", default=[5_000, 50_000], help="small, fix: the sizes")
    add("--stuck", type=int, default=5_000, help="fix: objects for kdoctor to free")
    add("--sample", type=int, default=100, help="fix: objects for kubectl to free")
    add("--crds", type=int, default=50, help="upgrade: CRDs in the chart")
    add("--live", type=int, default=5_000, help="upgrade: objects of those CRDs")
    add("--releases", type=int, default=100, help="gitops: Kustomizations, and releases")
    add("--runs", type=int, default=5, help="of each quick measurement")
    add("--keep", action="store_true", help="keep each cluster up, for profiling")
    add("--load-only", action="store_true", help="--keep, with nothing measured")
    options = parser.parse_args()
    if unknown := set(options.benchmarks) - BENCHMARKS.keys():
        parser.error(f"there is no benchmark {min(unknown)}")
    options.benchmarks = options.benchmarks or list(BENCHMARKS)[:-1]
    return options


def keep_up(cluster):
    print(f"\nKUBECONFIG={cluster.kubeconfig}", flush=True)
    say(f"The cluster stays up until Enter, or SIGTERM to process {os.getpid()}.")
    with suppress(KeyboardInterrupt):
        if not sys.stdin.readline():  # in the background, there is no Enter to wait for
            signal.pause()


def main():
    options = parse_options()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the cluster is removed
    for run in dict.fromkeys(BENCHMARKS[name] for name in options.benchmarks):
        with (
            tempfile.TemporaryDirectory(prefix="kdoctor-bench-") as folder,
            ControlPlane(Path(folder), flags=["--event-ttl=24h"], tuning={}) as cluster,
            ExitStack() as cleanup,
        ):
            started = time.monotonic()
            run(cluster, cleanup, options)
            say(f"That took {(time.monotonic() - started) / 60:.1f} minutes.")
            print_setting(cluster)
            if options.keep or options.load_only:
                keep_up(cluster)


if __name__ == "__main__":
    main()
