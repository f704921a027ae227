"""Time `check -f` on a chart of large CRDs that have many objects."""

import os
from pathlib import Path

from tests.bench.measuring import KDOCTOR, await_calm, in_parallel, measure, median, say
from tests.bench.tables import print_costs
from tests.lab import charts, objects, scenes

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


def run(cluster, cleanup, options):
    cleanup.callback(os.chdir, Path.cwd())
    os.chdir(cluster.folder)  # where the charts are written
    say(f"Installing {options.crds} CRDs and {options.live:,} objects...")
    old = [large_crd(n) for n in range(options.crds)]
    charts.install(cluster, chart_of(old))
    for each in old:
        scenes.await_condition(cluster.api, each, "Established", "True")
    in_parallel(lambda n: cluster.api.create(nth_object(n, options.crds)), range(options.live))
    if not options.load_only:
        print_costs("manifests", "CRDs that narrow", list(upgrades(cluster, old, options.runs)))


def upgrades(cluster, old, runs):
    for narrowing in (0, min(5, len(old)), len(old)):
        new = [large_crd(n, maxLength=63) for n in range(narrowing)] + old[narrowing:]
        file = cluster.folder / f"new-{narrowing}.yaml"
        file.write_text(charts.rendered(cluster, chart_of(new)))
        await_calm(cluster)
        command = KDOCTOR, "check", "manifests", "-f", file, "-n", "ops", "--fail-on", "warning"
        cost = median([measure(cluster, *command) for _ in range(runs)])
        yield f"{file.stat().st_size / 2**20:.1f} MB", narrowing, cost
