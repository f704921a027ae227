"""Time `check` on a cluster of production's proportions: healthy, and in three harder states."""

import shutil
from contextlib import ExitStack
from functools import partial

from tests.bench import production_cluster as shape
from tests.bench.logs import logs_to_read
from tests.bench.measuring import KDOCTOR, await_calm, measure, median, say
from tests.bench.reading import CHECK, await_health, time_reading
from tests.bench.tables import at_most, print_costs, print_ratios

_GONE = "`check`, every operator gone"
# Each with the exit code that it gives.
_VARIANTS = {
    "`check`, 30 distinct finalizers for each 1,000 pods": (shape.many_finalizers, 0),
    "`check`, 9 CRDs in crds/ folders for each 1,000 pods": (shape.crds_folders, 0),
    _GONE: (shape.operators_gone, 1),
}
_UPGRADE = "`check --target-version`, to the next minor version"
_WITH_LOGS = "`check`, the log of every operator read"
_WITHOUT_LOGS = "the same with `--exclude pods/log`"


def run(cluster, cleanup, options):
    readings, variants, loaded = [], [], 0
    webhooks = cleanup.enter_context(ExitStack())
    for blocks in sorted(max(1, pods // shape.PODS) for pods in options.pods):
        say(f"Loading {blocks * shape.PODS:,} pods...")
        webhooks.close()
        _load(cluster, range(loaded, blocks), options.data)
        loaded = blocks
        shape.serve_webhooks(cluster, webhooks, blocks)
        await_health(cluster)
        if not options.load_only:
            readings.append(time_reading(cluster, blocks * shape.PODS, options.runs))
            variants.append(dict(_time_variants(cluster, blocks, options.runs)))
    if readings:
        print_costs("measurement", "pods", _rows(readings, variants))
        print_ratios(_targets(readings, variants))


def _load(cluster, blocks, data):
    kept = data and data / str(blocks.stop * shape.PODS)

    def put_back(etcd):
        shutil.rmtree(etcd)
        shutil.copytree(kept, etcd)

    if kept and kept.exists():
        cluster.restart(put_back)
        return
    for block in blocks:
        shape.load_block(cluster.api, block)
    if kept:
        cluster.restart(partial(shutil.copytree, dst=kept))


def _time_variants(cluster, blocks, runs):
    say(f"{_UPGRADE}...")
    upgrade = KDOCTOR, "check", f"--target-version=1.{cluster.minor + 1}"
    yield _UPGRADE, median([measure(cluster, *upgrade) for _ in range(runs)])
    for name, (variant, exit_code) in _VARIANTS.items():
        say(f"{name}...")
        with variant(cluster.api, blocks):
            await_calm(cluster)
            yield name, median([measure(cluster, *CHECK, exit_code=exit_code) for _ in range(runs)])
    yield from _time_logs(cluster, blocks, runs)


def _time_logs(cluster, blocks, runs):
    say(f"{_WITH_LOGS}...")
    with logs_to_read(cluster, shape.all_operators(blocks)) as kubelet:
        await_calm(cluster)
        commands = CHECK, (*CHECK, "--exclude=pods/log")
        turns = [[measure(cluster, *each) for each in commands] for _ in range(runs)]
        say(f"Each run read {len(kubelet.requests) // runs} logs.")
    yield from zip((_WITH_LOGS, _WITHOUT_LOGS), map(median, zip(*turns, strict=True)), strict=True)


def _rows(readings, variants):
    for reading, costs in zip(readings, variants, strict=True):
        yield from reading.rows()
        yield from ((name, reading.size, cost) for name, cost in costs.items())


def _targets(readings, variants):
    yield from readings[-1].targets(over_floor=3, under_sweep=20, megabytes=250)
    small, large = ({"`check`": readings[end].check} | variants[end] for end in (0, -1))
    least, most = readings[0].size, readings[-1].size
    added = large[_WITH_LOGS].seconds - large[_WITHOUT_LOGS].seconds
    yield at_most(f"seconds that logs add, at {most:,}", 2, added)
    for name, limit in ((_UPGRADE, 2), (_GONE, 1.5)):
        ratio = large[name].seconds / large["`check`"].seconds
        yield at_most(f"time ÷ that of plain `check`, at {most:,}: {name}", limit, ratio)
    for name in ("`check`", _UPGRADE, *_VARIANTS) if least < most else ():
        growth = large[name].cpu_seconds / small[name].cpu_seconds
        yield at_most(f"CPU time at {most:,} ÷ at {least:,}: {name}", most / least, growth)
