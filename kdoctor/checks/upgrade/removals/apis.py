"""APIs that the target version no longer serves, and who still uses them."""

from collections.abc import Iterator

from msgspec.structs import replace

from kdoctor.checks.manifests.crds.version_users import RECENT, is_superseded, is_written_by_helm
from kdoctor.checks.manifests.input.placing import given
from kdoctor.checks.upgrade.schedule import due
from kdoctor.facts.installations.helm.releases import (
    are_all_read,
    in_force,
    names_by_type,
    release_ref,
)
from kdoctor.facts.objects.removed_apis import RemovedApi, removed_by, table
from kdoctor.model.check import Code
from kdoctor.model.errors import KdoctorError
from kdoctor.model.findings import Finding, Passed, Result, Unread, Untested
from kdoctor.model.refs import ObjectRef, Resource, join_api_version, minor_of
from kdoctor.model.shapes import Metadata, Writer
from kdoctor.model.snapshot import Snapshot, derived
from kdoctor.model.words import show_duration, some
from kdoctor.resources.nodes import NODES
from kdoctor.resources.sweep import unswept

CODES = {
    "removed-api-in-release": Code(
        "A Helm release holds an API that the target version does not serve. After the upgrade, "
        "Helm can neither upgrade nor uninstall it.",
        "Before you upgrade the cluster, upgrade the release to a chart that uses the replacement "
        "API.",
    ),
    "removed-api-in-manifest": Code(
        "A manifest uses an API that the target version does not serve.",
        "Move it to the replacement.",
    ),
    "removed-api-in-use": Code(
        "According to managedFields, a client wrote this object in the last 30 days through an "
        "API that the target version does not serve. Clients that only read leave no such trace.",
        "Upgrade or reconfigure that client.",
    ),
    "target-beyond-table": Code(
        "The target is newer than kdoctor's table of removed APIs, so the run is incomplete.",
        "Upgrade kdoctor, or read the release notes and pass --allow-incomplete.",
    ),
    "target-skips-versions": Code(
        "The target is more than one minor version ahead. A control plane cannot skip one.",
        "Upgrade one minor version at a time.",
    ),
}
_UPGRADED_WITH_THE_CLUSTER = (
    "kube-apiserver",
    "kube-controller-manager",
    "kube-scheduler",
    "api-priority-and-fairness",
)
_CLUSTER = ObjectRef("", "Cluster", None, "version")


def run(snapshot: Snapshot, target: int) -> Iterator[Result]:
    current = minor_of(snapshot.cluster.version) or 0
    if target < current:
        raise KdoctorError(
            f"The target 1.{target} is older than the server, {snapshot.cluster.version}."
        )
    if target > max(table().through, current):
        message = f"Removed APIs are known up to 1.{table().through} only, not for 1.{target}."
        yield Finding(
            code="target-beyond-table", severity="warning", object=_CLUSTER, message=message
        )
        yield Unread(f"APIs removed after 1.{table().through}", "unknown", "upgrade kdoctor")
    if current and target > current + 1:
        message = f"1.{current} cannot be upgraded to 1.{target} in one step."
        yield Finding(
            code="target-skips-versions", severity="info", object=_CLUSTER, message=message
        )
    found: list[Result] = [*_in_releases(snapshot, target), *_in_manifests(snapshot, target)]
    places = ["manifest"] if given(snapshot) else []
    if not snapshot.options.change.offline:
        found += _in_writers(snapshot, current, target)
        if are_all_read(snapshot) and in_force(snapshot):
            places.append("Helm release")
        has_writers = any(each.metadata.managed_fields for each in snapshot.entries)
        if outgoing(snapshot, target) and has_writers and not unswept(snapshot):
            places.append("client's write")
    yield from found
    if found or target > max(table().through, current):
        return
    if places:
        yield Passed(f"No {' or '.join(places)} uses an API that 1.{target} removes.")
    is_known = current and not (snapshot.options.change.offline or snapshot.discovery.failed)
    if is_known and target > current and not outgoing(snapshot, target):
        yield Passed(f"1.{target} removes none of the APIs that this server serves.")


@derived
def outgoing(snapshot: Snapshot, target: int) -> list[tuple[Resource, RemovedApi]]:
    """What the server serves now, and the target does not."""
    return [
        (resource, removal)
        for resource in snapshot.discovery.resources
        for version in resource.versions
        if (removal := removed_by(target, join_api_version(resource.group, version), resource.kind))
    ]


@derived
def oldest_minor(snapshot: Snapshot) -> int:
    """Of the API server and the kubelets."""
    kubelets = (each.status.node_info.kubelet_version for each in snapshot.objects(NODES))
    return min(filter(None, map(minor_of, (snapshot.cluster.version, *kubelets))), default=0)


def _in_manifests(snapshot: Snapshot, target: int) -> Iterator[Finding]:
    for item in given(snapshot):
        if removal := removed_by(target, item.manifest.api_version, item.ref.kind):
            says = f"uses {removal.api_version}, which 1.{target} does not serve"
            yield _with(snapshot, removal, item.finding("removed-api-in-manifest", "error", says))


def _with(snapshot: Snapshot, removal: RemovedApi, finding: Finding) -> Finding:
    details = {"apiVersion": removal.api_version, "replacement": removal.replacement}
    return replace(
        finding,
        evidence=(*finding.evidence, str(removal)),
        details=details,
        fix=CODES[finding.code].fix,
        schedule=due(snapshot, removal.removed_in),
    )


def _in_releases(snapshot: Snapshot, target: int) -> Iterator[Finding]:
    for release in in_force(snapshot):
        for (api_version, kind), names in names_by_type(release).items():
            if removal := removed_by(target, api_version, kind):
                finding = Finding(
                    code="removed-api-in-release",
                    severity="error",
                    object=release_ref(release),
                    part=f"{api_version}/{kind}",
                    message=f"The Helm release {release} holds {api_version} {kind}, "
                    f"which 1.{target} does not serve.",
                    evidence=(f"revision {release.revision} has {kind} {some(names)}",),
                )
                yield _with(snapshot, removal, finding)


def _in_writers(snapshot: Snapshot, current: int, target: int) -> Iterator[Result]:
    for entry in snapshot.entries:
        for writer in entry.metadata.managed_fields:
            removal = removed_by(target, writer.api_version, entry.resource.kind)
            if not removal or _is_no_concern(writer, entry.metadata):
                continue
            age = snapshot.age(writer.time or snapshot.now)
            served = removal.removed_in > current or snapshot.discovery.serves(writer.api_version)
            if served and age > RECENT:
                why = f"{writer.manager} last wrote it through {writer.api_version} long ago"
                summary = (
                    f"whether the client that wrote {{objects}} through {writer.api_version} is "
                    f"still in use. Its last write is more than {RECENT.days} days old."
                )
                yield Untested(entry.ref, "old-write", why, summary)
            elif served:
                finding = Finding(
                    code="removed-api-in-use",
                    severity="error",
                    object=entry.ref,
                    part=f"{writer.manager}:{writer.api_version}:{writer.subresource}",
                    message=f"The client {writer.manager} writes {entry.ref} through "
                    f"{writer.api_version}, which 1.{target} does not serve.",
                    evidence=(f"managedFields shows a write {show_duration(age)} ago",),
                )
                yield _with(snapshot, removal, finding)


def _is_no_concern(writer: Writer, meta: Metadata) -> bool:
    return (
        is_superseded(writer, meta)
        or is_written_by_helm(writer, meta)
        or writer.manager.startswith(_UPGRADED_WITH_THE_CLUSTER)
    )
