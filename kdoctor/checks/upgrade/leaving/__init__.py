"""Can every pod leave its node?"""

from collections.abc import Iterator

from kdoctor.checks.upgrade.budgets import BUDGET_HEALTH, BUDGETS
from kdoctor.checks.upgrade.leaving import evictions, holds, losses
from kdoctor.checks.upgrade.results import is_clear, one_for_each, scope
from kdoctor.facts.workloads.drained import (
    drained_nodes,
    draining,
    knows_the_pods,
    leaving_replicas,
    need_drain_inputs,
    nodes_by_name,
)
from kdoctor.model.findings import Passed, Result, Untested
from kdoctor.model.queries import Fetch
from kdoctor.model.snapshot import Snapshot, all_of
from kdoctor.model.words import count
from kdoctor.resources.drains import AUTOSCALERS, RETRIED_JOBS
from kdoctor.resources.pod_gates import GATES
from kdoctor.resources.pod_sets import POD_SETS

CODES = evictions.CODES | holds.CODES | losses.CODES
_INPUTS: tuple[Fetch, ...] = (
    BUDGETS,
    BUDGET_HEALTH,
    AUTOSCALERS,
    RETRIED_JOBS,
    *GATES,
    *POD_SETS.values(),
)


def run(snapshot: Snapshot) -> Iterator[Result]:
    need_drain_inputs(snapshot, *_INPUTS)
    results = one_for_each(all_of(part.run(snapshot) for part in (evictions, holds, losses)))
    yield from results
    if not knows_the_pods(snapshot):
        return
    pods = [pod for each in leaving_replicas(snapshot) for pod in each.pods]
    if draining(snapshot) and not drained_nodes(snapshot):
        yield Untested(None, "untested", "the drain, since its selector matches no node.")
    elif not pods:
        yield Untested(None, "untested", "the drain, since it would evict no pod.")
    elif is_clear(results):
        nodes = {each.spec.node_name for each in pods}
        is_answered = snapshot.has(*_INPUTS)
        if is_answered and all(holds.is_up(nodes_by_name(snapshot).get(e)) for e in nodes):
            tally = f"{count(len(pods), 'pod')} on {count(len(nodes), 'node')}"
            yield Passed(f"Every pod{scope(snapshot)} can leave its node ({tally}).")
