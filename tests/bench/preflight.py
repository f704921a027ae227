"""Time `preflight helm upgrade` on a chart the size of kube-prometheus-stack, beside Helm itself.

That chart has 10 CRDs of 4 MB in a subchart's crds/, 35 rules, 28 dashboards, some 50 other objects
and 5,000 lines of values.
"""

import json
import os
import random
from pathlib import Path

from tests.bench.measuring import KDOCTOR, await_calm, measure, median, say
from tests.bench.tables import at_most, print_costs, print_ratios
from tests.lab import charts, objects

WORDS = [
    "pod",
    "volume",
    "label",
    "secret",
    "selector",
    "name",
    "key",
    "field",
    "node",
    "port",
    "of",
    "the",
    "that",
    "must",
    "be",
    "if",
]
LABELS = {"labels": {"chart": "{{ .Chart.Name }}-{{ .Chart.Version }}"}}


def sentence(seed, words):
    return " ".join(random.Random(seed).choices(WORDS, k=words))


def schema(path, widths):
    """Like a real one, it repeats its descriptions, and most of its size is indentation."""
    lines = "\n".join(sentence(f"{path[-2:]}{n}", 11) for n in range(2))
    if not widths:
        return {"type": "string", "description": lines}
    fields = {f"field{n}": schema((*path, n), widths[1:]) for n in range(widths[0])}
    return {"type": "object", "description": lines, "properties": fields}


def dashboard(number):
    panels = [{"title": sentence(number + n, 4), "expr": sentence(n, 90)} for n in range(30)]
    data = {"dashboard.json": json.dumps({"panels": panels})}
    return objects.config_map(f"dashboard-{number}", metadata=LABELS, data=data)


def rule(number):
    rules = [{"alert": f"A{n}", "expr": sentence(number + n, 60)} for n in range(8)]
    return objects.widget(f"rule-{number}", "Kind0", metadata=LABELS, spec={"groups": rules})


def stack(version, changed_crds=0):
    workloads = (
        each
        for n in range(10)
        for each in (
            objects.deployment(f"part-{n}"),
            objects.service(f"part-{n}"),
            objects.manifest("v1", "ServiceAccount", f"part-{n}", metadata=LABELS),
            objects.cluster_role(f"part-{n}", objects.rule(["acme.io"])),
            objects.binding(f"part-{n}", f"ops/part-{n}"),
        )
    )
    folder = charts.chart(*workloads, *map(dashboard, range(28)), *map(rule, range(35)))
    (folder / "Chart.yaml").write_text(f"{{apiVersion: v2, name: acme, version: {version}}}")
    values = {f"part{p}": {f"key{n}": sentence(n, 3) for n in range(100)} for p in range(50)}
    (folder / "values.yaml").write_text(charts.as_yaml(values))
    crds = charts.chart(name="crds", inside=folder) / "crds"
    crds.mkdir()
    for n in range(10):
        own = schema((), (2, 7, 6, 5, 3))
        own["properties"]["spec"] = objects.ANYTHING
        if n < changed_crds:
            own["properties"]["added"] = {"type": "string"}
        (crds / f"{n}.yaml").write_text(charts.as_yaml(objects.crd(f"Kind{n}", schema=own)))
    return folder


def run(cluster, cleanup, options):
    cleanup.callback(os.chdir, Path.cwd())
    os.chdir(cluster.folder)  # where the charts are written
    say("Installing the chart...")
    old, new = stack("1.0.0"), stack("1.1.0", changed_crds=3)
    Path("values.yaml").write_text("part1: {key1: mine}")
    for _ in range(3):
        charts.install(cluster, old, "-f", "values.yaml")
    cluster.run("helm", "package", new)
    if options.load_only:
        return
    words = "acme", "acme-1.1.0.tgz", "-n", "ops", "-f", "values.yaml"
    rendering = "helm", "template", *words, "--include-crds", "--is-upgrade", "--dry-run=server"
    megabytes = len(cluster.run(*rendering).stdout) / 2**20
    commands = {
        "`helm template --dry-run=server`": rendering,
        "`kdoctor preflight helm upgrade`": (KDOCTOR, "preflight", "helm", "upgrade", *words),
    }
    await_calm(cluster)
    costs = {
        name: median([measure(cluster, *command) for _ in range(options.runs)])
        for name, command in commands.items()
    }
    print_costs(
        "command", "MB", [(name, round(megabytes, 1), each) for name, each in costs.items()]
    )
    helm, kdoctor = costs.values()
    print_ratios(
        [at_most("Seconds that kdoctor adds to Helm's", 3, kdoctor.seconds - helm.seconds)]
    )
