"""What stands in the way of the next CRD or Kubernetes version."""

from kdoctor.checks import webhooks
from kdoctor.checks.upgrade import (
    addons,
    leaving,
    nodes,
    rehearsal,
    removals,
    returning,
    stored_versions,
)
from kdoctor.checks.upgrade.questions import PARTS, answer
from kdoctor.facts.objects.removed_apis import table
from kdoctor.facts.workloads.drained import draining
from kdoctor.model.check import Check
from kdoctor.model.findings import Result
from kdoctor.model.snapshot import Snapshot, all_of


def run(snapshot: Snapshot) -> list[Result]:
    target = snapshot.options.change.target_minor
    if draining(snapshot):
        return all_of([leaving.run(snapshot), returning.run(snapshot)])
    if snapshot.options.change.offline:
        return all_of(each.run(snapshot, target) for each in (addons, removals) if target)
    parts = [answer(snapshot, each, target) for each in PARTS] if target else []
    return all_of([stored_versions.run(snapshot), *(parts or [rehearsal.run(snapshot)])])


def read_ahead(snapshot: Snapshot) -> None:
    """A snapshot may be asked about any later target."""
    target = max(table().through, snapshot.options.change.target_minor or 0)
    all_of(each.run(snapshot, target) for each in (removals, nodes))


def examined(snapshot: Snapshot) -> str:
    target = snapshot.options.change.target_minor
    return f"the upgrade to 1.{target}" if target else ""


CHECK = Check(
    name="upgrade",
    summary="Stale stored versions of CRDs. With --target-version, also whether the add-ons, "
    "APIs, nodes and pods are ready for that version.",
    codes=stored_versions.CODES | {k: v for part in PARTS for k, v in part.codes.items()},
    run=run,
    upstream=(webhooks.CHECK.name,),
    examined=examined,
    reads_ahead=read_ahead,
    works_offline=True,
    implied_by=lambda change, _: bool(
        change.target_minor
        or (change.rehearse and not change.files)
        or (change.preflight and change.preflight.draining)
    ),
)
