"""What stands in the way of the next CRD or Kubernetes version."""

from collections.abc import Iterator

from kdoctor.checks.upgrade import nodes, removals, stored_versions
from kdoctor.model.check import Check
from kdoctor.model.findings import Finding, Unread
from kdoctor.model.queries import Query
from kdoctor.model.snapshot import Snapshot
from kdoctor.resources.crds import CRDS


def follow_up(snapshot: Snapshot) -> Iterator[Query]:
    if snapshot.options.change.target_minor:
        yield from removals.follow_up(snapshot)
        yield from nodes.follow_up(snapshot)


def run(snapshot: Snapshot) -> Iterator[Finding | Unread]:
    yield from stored_versions.run(snapshot)
    if target := snapshot.options.change.target_minor:
        yield from removals.run(snapshot, target)
        yield from nodes.run(snapshot, target)


def examined(snapshot: Snapshot) -> str:
    target = snapshot.options.change.target_minor
    return f"the way to 1.{target}" if target else ""


CHECK = Check(
    name="upgrade",
    summary="Stale stored versions; with --target-version, removed APIs in use, kubelet skew "
    "and disruption budgets that block a drain.",
    codes=stored_versions.CODES | removals.CODES | nodes.CODES,
    inputs=(CRDS,),
    follow_up=follow_up,
    run=run,
    upstream=("webhooks",),
    examined=examined,
)
