"""Time `check` on a cluster of many types and many small objects, and then `fix` on it."""

import re

from tests.bench import freeing
from tests.bench.measuring import in_parallel, requests_of, say
from tests.bench.reading import await_health, time_reading
from tests.bench.tables import at_most, print_costs, print_ratios
from tests.lab import objects, scenes

CRDS = 200
NAMESPACES = 50
CRDS_PER_OPERATOR = 10


def run(cluster, _cleanup, options):
    say(f"Installing {CRDS} CRDs...")
    install_operators(cluster.api)
    readings, loaded = [], 0
    for size in sorted(options.objects):
        say(f"Loading {size:,} objects...")
        in_parallel(lambda n: cluster.api.create(nth_object(n)), range(loaded, size))
        loaded = size
        await_health(cluster)
        if "small" in options.benchmarks and not options.load_only:
            readings.append(time_reading(cluster, size, options.runs))
    if readings:
        print_costs("measurement", "objects", (row for each in readings for row in each.rows()))
        print_ratios(targets(cluster, readings[0], readings[-1]))
    if "fix" in options.benchmarks and not options.load_only:
        freeing.run(cluster, options)


def group_of(crd_number):
    return f"product{crd_number // CRDS_PER_OPERATOR}.example.com"


def install_operators(api):
    for number in range(NAMESPACES):
        api.create(objects.namespace(f"team-{number}"))
    in_parallel(lambda n: scenes.install_crd(api, f"Kind{n}", group_of(n)), range(CRDS))
    for group in sorted(set(map(group_of, range(CRDS)))):
        scenes.install_operator(api, f"{group.partition('.')[0]}-operator", [group])


def nth_object(number):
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
    crd = (tens * 6 + place) % CRDS
    group = group_of(crd)
    finalizers = [f"{group}/cleanup"] if place >= 8 else []
    return objects.widget(
        path, f"Kind{crd}", f"{group}/v1", metadata=metadata, finalizers=finalizers, spec=settings
    )


def targets(cluster, small, large):
    yield from large.targets(over_floor=2, under_sweep=25, megabytes=200)
    growth = large.check.seconds / small.check.seconds
    wording = f"time of `check` at {large.size:,} ÷ at {small.size:,}"
    yield at_most(wording, large.size / small.size, growth)
    # These have no need to sweep.
    for check, *flags in (["apiservices"], ["requirements", f"--require-crd=kind0s.{group_of(0)}"]):
        paths = {each.path for each in requests_of(cluster, "check", check, *flags)}
        listed = sum(bool(re.match("/(api|apis/.+)/v.+/.", path)) for path in paths)
        yield at_most(f"types that `check {check}` lists", 2, listed)
