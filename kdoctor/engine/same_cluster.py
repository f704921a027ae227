"""Which reports of a baseline are about this cluster, and so about the same objects."""

from collections.abc import Iterator

from kdoctor.model.findings import LinkedFinding
from kdoctor.model.queries import Objects
from kdoctor.model.refs import Key
from kdoctor.model.rules import ClusterBaseline, Recorded
from kdoctor.model.snapshot import Snapshot, derived


@derived
def reports_to_compare(snapshot: Snapshot) -> list[tuple[ClusterBaseline, bool]]:
    """Each with whether it is of this cluster. A context's own report outranks the others."""
    baseline, context = snapshot.options.baseline, snapshot.cluster.context
    reports = [(e, _is_of_this_cluster(snapshot, e)) for e in baseline.clusters] if baseline else []
    return [(each, True) for each, is_ours in reports if is_ours and each.context == context] or (
        reports
    )


def is_same_object(
    snapshot: Snapshot, now: LinkedFinding, then: Recorded, report: ClusterBaseline, is_ours: bool
) -> bool:
    if now.object.uid and then.object.uid:
        return now.object.uid == then.object.uid
    # A pipeline may make its cluster anew for each run, and check the same manifests there.
    is_namesake = report.context == snapshot.cluster.context
    return is_ours or (is_namesake and _is_only_a_manifest(snapshot, now))


def _is_of_this_cluster(snapshot: Snapshot, report: ClusterBaseline) -> bool:
    """Names are reused, and so are addresses, as by kind and port-forwards. Uids are not."""
    here = snapshot.cluster
    if here.uid and report.uid:
        return here.uid == report.uid
    recorded = (each.object for those in report.findings.values() for each in those)
    uids = _uids_read(snapshot)
    agree = [uids[each.key] == each.uid for each in recorded if each.uid and each.key in uids]
    return any(agree) if agree else report.server == here.server


def _is_only_a_manifest(snapshot: Snapshot, finding: LinkedFinding) -> bool:
    """Whether no live object has a part in the finding."""
    ref = finding.object
    is_given = (ref.group, ref.kind, ref.name) in _manifests(snapshot)
    if not (is_given and finding.location) or finding.caused_by:
        return False
    resource = snapshot.discovery.of(ref)
    failures = [
        snapshot.answers[query.key].reason
        for query in snapshot.queries
        if isinstance(query, Objects) and resource and query.resource == resource.name
        if query.namespace in (None, ref.namespace) and query.name in (None, ref.name)
        if not (query.labels or query.fields)
    ]
    is_unread = bool(failures) and all(failures)
    return not is_unread and ref.key not in _uids_read(snapshot)


@derived
def _manifests(snapshot: Snapshot) -> set[tuple[str, str, str]]:
    return {(each.group, each.kind, each.name) for each in snapshot.options.change.manifests}


@derived
def _uids_read(snapshot: Snapshot) -> dict[Key, str]:
    """Of the objects that the checks have read. This fetches nothing."""

    def pairs() -> Iterator[tuple[Key, str]]:
        for query in snapshot.queries:
            if isinstance(query, Objects) and (of := snapshot.discovery.named(query.resource)):
                for each in snapshot.answers[query.key].value or ():
                    yield (of.group, of.kind, each.metadata.namespace, each.name), each.metadata.uid

    return dict(pairs())
