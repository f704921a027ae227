"""What stands in the way of the next CRD or Kubernetes version."""

from kdoctor.checks import webhooks
from kdoctor.checks.upgrade import nodes, removals, stored_versions
from kdoctor.model.check import Check
from kdoctor.model.findings import Result
from kdoctor.model.snapshot import Snapshot, all_of


def run(snapshot: Snapshot) -> list[Result]:
    target = snapshot.options.change.target_minor
    if snapshot.options.change.offline:
        return list(removals.run(snapshot, target)) if target else []
    targeted = (removals.run(snapshot, target), nodes.run(snapshot, target)) if target else ()
    return all_of([stored_versions.run(snapshot), *targeted])


def examined(snapshot: Snapshot) -> str:
    target = snapshot.options.change.target_minor
    return f"the upgrade to 1.{target}" if target else ""


CHECK = Check(
    name="upgrade",
    summary="Stale stored versions; with --target-version, removed APIs in use, kubelet skew "
    "and disruption budgets that block a drain.",
    codes=stored_versions.CODES | removals.CODES | nodes.CODES,
    run=run,
    upstream=(webhooks.CHECK.name,),
    examined=examined,
)
