"""What to replay on a throwaway API server, and which of its objections are the change's doing."""

from collections.abc import Iterator

from msgspec.structs import replace

from kdoctor.checks.manifests.crds.crd_changes import crd_changes
from kdoctor.checks.manifests.input.incoming import incoming
from kdoctor.facts.installations.helm import releases as helm
from kdoctor.facts.objects.removed_apis import removed_by
from kdoctor.model.refs import minor_of
from kdoctor.model.rehearsal import Origin, Rehearsal, Rehearsed, Replayed
from kdoctor.model.snapshot import Snapshot, derived


def replays_the_cluster(snapshot: Snapshot) -> bool:
    change = snapshot.options.change
    return (
        change.rehearse and not change.offline and bool(change.target_minor or not change.manifests)
    )


@derived
def rehearsed(snapshot: Snapshot) -> Rehearsed | None:
    """None without --rehearse, or if what it needs could not be read."""
    change, own = snapshot.options.change, minor_of(snapshot.cluster.version)
    if not change.rehearse:
        return None
    whole = replays_the_cluster(snapshot)
    releases = helm.in_force(snapshot) if whole else []
    readable = (
        each for each in incoming(snapshot) if not (each.manifest.draft or each.is_encrypted)
    )
    query = Rehearsal(
        minor=change.target_minor or own,
        own_minor=own,
        manifests=tuple((each.ref, each.manifest.body) for each in readable),
        live_objects=tuple(_changed_types(snapshot)),
        with_live_crds=whole,
        releases=tuple(each.record for each in releases),
    )
    answer: Rehearsed | None = snapshot.answer(query).value
    return answer


def _changed_types(snapshot: Snapshot) -> Iterator[tuple[str, str]]:
    for name, change in crd_changes(snapshot).items():
        if change.is_applied and change.schema_changes and not snapshot.options.change.offline:
            versions = (each.old_version for each in change.schema_changes)
            if version := next((each for each in versions if each not in change.unserved), None):
                yield name, version


def troubles(rehearsal: Rehearsed, *origins: Origin) -> Iterator[tuple[Replayed, Replayed]]:
    """For each object with any: all that the server says, and what its version has added."""
    before = {(each.origin, each.ref): each for each in rehearsal.at_own_version or ()}
    for each in rehearsal.objects:
        has_own_finding = removed_by(rehearsal.minor, each.api_version, each.ref.kind)
        if each.origin in origins and each.is_troubled and not has_own_finding:
            yield each, _less(each, before.get((each.origin, each.ref)))


def _less(now: Replayed, before: Replayed | None) -> Replayed:
    if before is None:
        return now
    return replace(
        now,
        refusal="" if before.refusal else now.refusal,
        dropped=tuple(each for each in now.dropped if each not in before.dropped),
        warnings=tuple(each for each in now.warnings if each not in before.warnings),
    )


def comparison(snapshot: Snapshot, rehearsal: Rehearsed, is_new: bool) -> tuple[str, ...]:
    """Evidence on whether the upgrade of Kubernetes is to blame."""
    own = minor_of(snapshot.cluster.version)
    if own in (None, rehearsal.minor):
        return ()
    if rehearsal.at_own_version is None:
        return (f"this was not compared with 1.{own}, whose binaries are not available",)
    return (
        f"1.{own}, which the cluster runs, {'accepts it' if is_new else 'gives the same answer'}",
    )
