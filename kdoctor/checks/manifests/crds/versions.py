"""Versions of a CRD that stop being served, are deprecated or are dropped, and who minds."""

from collections.abc import Iterator

from kdoctor.checks.manifests.apply.trials import trials_of
from kdoctor.checks.manifests.crds.crd_changes import CrdChange, crd_changes
from kdoctor.checks.manifests.crds.version_users import users_of
from kdoctor.checks.manifests.input.incoming import applier_of, incoming
from kdoctor.checks.manifests.input.placing import Incoming, live_metadata
from kdoctor.model.check import Code
from kdoctor.model.findings import Finding, Fix, Severity
from kdoctor.model.refs import Resource, is_older, join_api_version, split_api_version
from kdoctor.model.snapshot import Snapshot, all_of
from kdoctor.model.words import count, some
from kdoctor.resources.crds import crds_by_name, migration_command
from kdoctor.resources.sweep import listing

CODES = {
    "manifest-version-unserved": Code(
        "The new CRD no longer serves a version that a Helm release, a GitOps inventory or a "
        "client of the last 30 days uses. Helm can neither upgrade nor uninstall such a release.",
        "Move those users to a version that stays, before the upgrade.",
    ),
    "manifest-version-deprecated": Code(
        "The new CRD marks a version as deprecated that is still in use.",
        "Move those users to another version before a later upgrade drops it.",
    ),
    "manifest-stale-managed-fields": Code(
        "The managedFields of live objects name a version that the new CRD drops, or that their "
        "CRD has dropped already. Server-side apply to those objects then fails.",
        "Clear the version from them with `kdoctor fix upgrade`, before the upgrade.",
    ),
}


def run(snapshot: Snapshot) -> list[Finding]:
    changes = (_judged(snapshot, each) for each in crd_changes(snapshot).values())
    return all_of([*changes, *(_already_dropped(snapshot, each) for each in incoming(snapshot))])


def _already_dropped(snapshot: Snapshot, item: Incoming) -> Iterator[Finding]:
    live = None if item.always_created else live_metadata(snapshot, item)
    crd = crds_by_name(snapshot).get(item.resource.name) if live and item.resource else None
    if not (live and crd):
        return
    named = {split_api_version(e.api_version)[1] for e in live.managed_fields if e.api_version}
    change = crd_changes(snapshot).get(crd.name)
    restored = change.new.versions if change and change.is_applied else {}
    dropped = sorted(each for each in named if not (crd.defines(each) or each in restored))
    # A dry run that is refused for this has a finding of its own.
    if not dropped or any(each.outcome == "refused" for each in trials_of(snapshot, item)[-1:]):
        return
    is_fatal = applier_of(snapshot, item).server_side
    yield item.finding(
        "manifest-stale-managed-fields",
        "error" if is_fatal else "warning",
        f"has managedFields that name {some(dropped)}, which its CRD has dropped; server-side "
        "apply to it fails",
        fix=Fix.manual("Clear that version first", migration_command(snapshot, crd.object)),
    )


def _judged(snapshot: Snapshot, change: CrdChange) -> Iterator[Finding]:
    item, resource = change.item, snapshot.discovery.named(change.item.ref.name)
    grave: Severity = "error" if change.is_applied else "warning"
    live = crds_by_name(snapshot).get(item.ref.name)
    gone = change.old.versions.keys() - change.new.versions.keys()
    # The server refuses that, which has a finding of its own with the same cure.
    is_refused = bool(live and gone.intersection(live.status.stored_versions))
    for version in change.unserved:
        says = f"would stop serving {version}"
        if resource and (used := _in_use(snapshot, change, resource, version, "unserved", grave)):
            yield used
        elif resource and not is_refused:
            why = "nobody is known to use it"
            more = {"part": version, "details": {"cause": why}}
            yield item.finding("manifest-crd-narrows", "info", f"{says}; {why}", **more)
        elif not resource:
            yield item.finding("manifest-version-unserved", "warning", says, part=version)
    if resource is None:
        return
    deprecated = (
        name for name, each in change.new.versions.items() if each.deprecated and each.served
    )
    found = (
        _in_use(snapshot, change, resource, each, "deprecated", "warning") for each in deprecated
    )
    yield from filter(None, found)
    if gone and not is_refused:
        yield from _stale_managed_fields(snapshot, change, resource, gone, grave)


def _in_use(
    snapshot: Snapshot,
    change: CrdChange,
    resource: Resource,
    version: str,
    fate: str,
    severity: Severity,
) -> Finding | None:
    if not (users := users_of(snapshot, resource, version)):
        return None
    verb = "would stop serving" if fate == "unserved" else "deprecates"
    when = "" if change.is_applied else " once you apply it"
    code = f"manifest-version-{fate}"
    return change.item.finding(
        code,
        severity,
        f"{verb} {version}{when}, which is used by {some(each.who for each in users)}",
        *map(str, users),
        part=version,
        minor=severity != "error",
        details={
            "apiVersion": join_api_version(resource.group, version),
            "users": [each.who for each in users],
        },
        fix=_moving(change, version) or CODES[code].fix,
    )


def _moving(change: CrdChange, version: str) -> Fix | None:
    """The users can move beforehand only to a version that the cluster serves already."""
    staying = [each for each in change.new.served if not change.new.versions[each].deprecated]
    if shared := [each for each in staying if each in change.old.served]:
        when = "this upgrade" if version in change.unserved else f"a later upgrade drops {version}"
        return Fix.manual(f"Move those users to {' or '.join(shared)} before {when}")
    if not (staying and version in change.unserved):
        return None
    return Fix.manual(
        f"The cluster does not serve {' or '.join(staying)} yet. First upgrade to a release that "
        f"serves it beside {version}, and move those users to it"
    )


def _stale_managed_fields(
    snapshot: Snapshot, change: CrdChange, resource: Resource, gone: set[str], severity: Severity
) -> Iterator[Finding]:
    names = {join_api_version(resource.group, each) for each in gone}
    stale = [
        each.ref(resource.group, resource.kind)
        for each in snapshot.objects(listing(snapshot, resource, None))
        if any(writer.api_version in names for writer in each.metadata.managed_fields)
    ]
    if stale:
        stored = next((name for name, each in change.old.versions.items() if each.storage), "")
        newer = [
            each
            for each in sorted(gone)
            if change.old.versions[each].served and not is_older(each, stored)
        ]
        summary = "Migrate the objects first"
        if newer:
            summary = f"First apply a CRD that has {some(newer)} with served: false; then migrate"
        yield change.item.finding(
            "manifest-stale-managed-fields",
            severity,
            f"drops {some(sorted(gone))}, which the managedFields of {count(len(stale), 'object')} "
            "still name; server-side apply to them would fail",
            some(stale),
            minor=not change.is_applied,
            fix=Fix.manual(summary, migration_command(snapshot, change.item.ref)),
        )
