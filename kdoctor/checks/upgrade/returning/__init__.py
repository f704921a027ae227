"""Can each pod come back?"""

from collections.abc import Iterator

from kdoctor.checks.upgrade.budgets import BUDGETS
from kdoctor.checks.upgrade.results import is_clear, one_for_each, scope
from kdoctor.checks.upgrade.returning import admission, inputs, placement, siblings, webhooks
from kdoctor.checks.upgrade.returning.successors import replaced
from kdoctor.facts.workloads.drained import knows_the_pods, need_drain_inputs
from kdoctor.model.findings import Passed, Result
from kdoctor.model.queries import Fetch
from kdoctor.model.snapshot import Snapshot, all_of
from kdoctor.model.words import count
from kdoctor.resources.drains import BOUND_VOLUMES, REVISED_SETS
from kdoctor.resources.namespaces import NAMESPACES
from kdoctor.resources.pod_sets import POD_SETS
from kdoctor.resources.webhooks import ADMISSION_INPUTS

CODES = admission.CODES | inputs.CODES | placement.CODES | siblings.CODES | webhooks.CODES
_INPUTS: tuple[Fetch, ...] = (
    *(BUDGETS, NAMESPACES, REVISED_SETS, *POD_SETS.values(), *ADMISSION_INPUTS),
    *(*admission.INPUTS, *inputs.INPUTS, BOUND_VOLUMES),
)


def run(snapshot: Snapshot) -> Iterator[Result]:
    need_drain_inputs(snapshot, *_INPUTS)
    # The rest reads nothing more, and so need not be worked out in each round.
    found = all_of(part.run(snapshot) for part in (admission, inputs, webhooks))
    results = one_for_each([*found, *placement.run(snapshot), *siblings.run(snapshot)])
    yield from results
    workloads = {each.ref for each in replaced(snapshot)}
    if workloads and is_clear(results) and knows_the_pods(snapshot) and snapshot.has(*_INPUTS):
        yield Passed(
            f"The pods of {count(len(workloads), 'workload')}{scope(snapshot)} can come back: the "
            "server admits a dry run, what they refer to exists, and another node suits them."
        )
