"""Time `check` beside its start-up, the floor and the kubectl sweep."""

import ssl
import time
from typing import NamedTuple

import urllib3

from tests.bench.measuring import (
    KDOCTOR,
    Cost,
    await_calm,
    in_parallel,
    measure,
    median,
    requests_of,
    say,
)
from tests.bench.tables import at_least, at_most
from tests.lab.api import METADATA
from tests.lab.waiting import until

CHECK = KDOCTOR, "check", "--fail-on", "warning"
SWEEP = "kubectl api-resources --verbs=list -o name | xargs -n1 kubectl get -A -o json"
_DEPLOYED_RECORDS = "/api/v1/secrets?labelSelector=owner=helm,status=deployed&resourceVersion=0"


class Reading(NamedTuple):
    """What it costs to read a cluster of one size."""

    size: int
    check: Cost
    start_up: Cost
    floor: Cost
    sweep: Cost

    def rows(self):
        yield "`kdoctor check`", self.size, self.check
        yield "start-up (`kdoctor --version`)", self.size, self.start_up
        yield "the floor", self.size, self.floor
        yield "the kubectl sweep", self.size, self.sweep

    def targets(self, over_floor, under_sweep, megabytes):
        seconds, least = self.check.seconds, self.floor.seconds + self.start_up.seconds
        at = f"at {self.size:,}"
        yield at_most(f"time of `check` ÷ (floor + start-up), {at}", over_floor, seconds / least)
        yield at_least(
            f"time of the sweep ÷ `check`, {at}", under_sweep, self.sweep.seconds / seconds
        )
        yield at_most(f"peak MB of `check`, {at}", megabytes, round(self.check.megabytes))


def await_health(cluster):
    until(lambda: cluster.run(*CHECK, check=False).returncode == 0, "a clean check")


def time_reading(cluster, size, runs):
    lists = _lists_of_the_floor(cluster)  # which also warms the server's caches for all
    await_calm(cluster)

    def turn():
        check = measure(cluster, *CHECK)
        return check, measure(cluster, KDOCTOR, "--version"), _floor(cluster, lists)

    # In turns, and on both sides of the sweep, so that a busy spell on the machine hits all alike.
    turns = [turn() for _ in range(runs)]
    say("Sweeping with kubectl...")
    sweep = measure(cluster, "sh", "-c", SWEEP)
    await_calm(cluster)
    turns += [turn() for _ in range(runs)]
    say("The runs of `check` took " + " ".join(f"{each[0].seconds:.2f}" for each in turns))
    return Reading(size, *map(median, zip(*turns, strict=True)), sweep)


def _lists_of_the_floor(cluster):
    """Helm's deployed records, and the metadata of each type that a full check sweeps."""
    requests = requests_of(cluster, "check")
    swept = {each.path for each in requests if each.query.get("resourceVersion") == "0"}
    metadata = [(f"{path}?resourceVersion=0", METADATA) for path in sorted(swept)]
    return [(_DEPLOYED_RECORDS, "application/json"), *metadata]


def _floor(cluster, lists):
    trust = ssl.create_default_context(cafile=cluster.ca_file)
    trust.verify_flags &= ~ssl.VERIFY_X509_STRICT
    usual = {"Authorization": f"Bearer {cluster.tokens['admin']}", "Accept-Encoding": "gzip"}
    with urllib3.PoolManager(ssl_context=trust, maxsize=8, timeout=300) as pool:

        def fetch(path, accept):
            url, headers = cluster.server + path, usual | {"Accept": accept}
            return pool.request("GET", url, headers=headers, decode_content=False).status

        started = time.perf_counter()
        assert set(in_parallel(lambda each: fetch(*each), lists)) == {200}
        return Cost(time.perf_counter() - started)
