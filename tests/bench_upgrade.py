"""Time `check -f` on a chart of large CRDs that have many objects, and print Markdown."""

import argparse
import os
import signal
import tempfile
from pathlib import Path

from tests.bench import KDOCTOR, await_calm, in_parallel, keep_up, measure, median, say, setting
from tests.lab import charts, objects, scenes
from tests.lab.control_plane import ControlPlane

ABOUT = "What this field means, at about the length at which real operators explain it. " * 2


def large_crd(number, **limit):
    """Of 600 fields, in 30 sections."""

    def section():
        fields = {f"field{n}": {"type": "string", "description": ABOUT, **limit} for n in range(20)}
        return {"type": "object", "properties": fields}

    sections = {f"section{n}": section() for n in range(30)}
    return objects.crd(f"Kind{number}", schema=objects.schema(**sections))


def nth_object(number, crds):
    spec = {f"section{s}": {f"field{n}": f"value-{number}" for n in range(10)} for s in range(5)}
    return objects.widget(f"default/object-{number}", f"Kind{number % crds}", spec=spec)


def chart_of(crds):
    """With a template for each, since Helm limits the size of a file."""
    folder = charts.chart(objects.config_map("settings"))
    for number, crd in enumerate(crds):
        (folder / f"templates/crd-{number}.yaml").write_text(charts.as_yaml(crd))
    return folder


def run(cluster, options):
    say(f"Installing {options.crds} CRDs and {options.objects:,} objects...")
    old = [large_crd(n) for n in range(options.crds)]
    charts.install(cluster, chart_of(old))
    for each in old:
        scenes.await_condition(cluster.api, each, "Established", "True")
    in_parallel(lambda n: cluster.api.create(nth_object(n, options.crds)), range(options.objects))
    print("| CRDs that narrow | chart MB | seconds | peak MB |\n|--:|--:|--:|--:|")
    for narrowing in (0, 5, options.crds):
        new = [large_crd(n, maxLength=63) for n in range(narrowing)] + old[narrowing:]
        file = cluster.folder / f"new-{narrowing}.yaml"
        file.write_text(charts.rendered(cluster, chart_of(new)))
        await_calm(cluster)
        command = KDOCTOR, "check", "manifests", "-f", file, "-n", "ops", "--fail-on", "warning"
        seconds, megabytes = median([measure(cluster, *command) for _ in range(options.runs)])
        size = file.stat().st_size / 2**20
        print(f"| {narrowing} | {size:.1f} | {seconds:.1f} | {megabytes:.0f} |", flush=True)
    print(f"\n{setting(cluster)}")
    if options.keep:
        keep_up(cluster)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--crds", type=int, default=50)
    parser.add_argument("--objects", type=int, default=5_000)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--keep", action="store_true", help="keep the cluster up, for profiling")
    options = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the cluster is removed
    with (
        tempfile.TemporaryDirectory(prefix="kdoctor-bench-") as folder,
        ControlPlane(Path(folder)) as cluster,
    ):
        os.chdir(folder)  # where the charts are written
        run(cluster, options)


if __name__ == "__main__":
    main()
