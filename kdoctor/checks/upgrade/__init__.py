"""What stands in the way of the next CRD or Kubernetes version."""

from kdoctor.checks import webhooks
from kdoctor.checks.upgrade import (
    api_usage,
    drains,
    nodes,
    rehearsal,
    removed_apis,
    stored_versions,
)
from kdoctor.model.check import Check
from kdoctor.model.findings import Result
from kdoctor.model.snapshot import Snapshot, all_of


def run(snapshot: Snapshot) -> list[Result]:
    target = snapshot.options.change.target_minor
    if snapshot.options.change.offline:
        return list(removed_apis.run(snapshot, target)) if target else []
    targeted = []
    if target:
        targeted = [part.run(snapshot, target) for part in (removed_apis, api_usage, nodes)]
        targeted.append(drains.run(snapshot))
    return all_of([stored_versions.run(snapshot), *targeted, rehearsal.run(snapshot)])


def examined(snapshot: Snapshot) -> str:
    target = snapshot.options.change.target_minor
    return f"the upgrade to 1.{target}" if target else ""


CHECK = Check(
    name="upgrade",
    summary="Stale stored versions; with --target-version, removed APIs in use, version skew, "
    "what blocks a drain, and with --rehearse what the target's API server refuses.",
    codes=stored_versions.CODES
    | removed_apis.CODES
    | api_usage.CODES
    | nodes.CODES
    | drains.CODES
    | rehearsal.CODES,
    run=run,
    upstream=(webhooks.CHECK.name,),
    examined=examined,
    works_offline=True,
    implied_by=lambda change, _: bool(
        change.target_minor or (change.rehearse and not change.files)
    ),
)
