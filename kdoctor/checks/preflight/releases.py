"""What would stop Helm, and `helm template` does not show."""

from collections import Counter
from collections.abc import Iterator

from kdoctor.checks.manifests.input.incoming import applier_of, incoming, incoming_by_key
from kdoctor.checks.manifests.input.placing import live_metadata
from kdoctor.checks.manifests.input.replaced import existing, parts
from kdoctor.facts.installations.deleting import releases_of
from kdoctor.facts.installations.helm.releases import (
    RELEASE_KIND,
    in_force,
    release_ref,
    unserved_types,
)
from kdoctor.model.chart import HelmCommand
from kdoctor.model.findings import Blocker, Unread
from kdoctor.model.preflight import CommandRefusal
from kdoctor.model.refs import ObjectRef, namespace_ref
from kdoctor.model.release import Release
from kdoctor.model.snapshot import Snapshot
from kdoctor.model.words import some
from kdoctor.resources.namespaces import NAMESPACES, is_missing

_RECORD_LIMIT = 2**20 * 1.05  # of a Secret, with a margin for the estimate


def refusals(snapshot: Snapshot) -> Iterator[CommandRefusal]:
    for release in _read_by_helm(snapshot):
        yield from _unreadable_for_helm(snapshot, release)
    command = snapshot.options.change.command
    if not isinstance(command, HelmCommand):
        return
    ref = ObjectRef(*RELEASE_KIND, command.namespace, command.release)
    obstacles = list(_too_large(command))
    if not snapshot.options.change.offline:
        obstacles += _created_twice(snapshot)
        if command.action == "install":
            obstacles += _in_the_way_of_an_install(snapshot, command)
    for why, cure in obstacles:
        message = f"Helm would fail to {command.action} the release {ref.namespace}/{ref.name}"
        yield CommandRefusal(object=ref, message=f"{message}: {why}.", cure=cure)


def unread(snapshot: Snapshot) -> Iterator[Unread]:
    """Helm has found these releases, and kdoctor has not, as with --exclude secrets."""
    change = snapshot.options.change
    deleting = change.preflight and change.preflight.deleting
    upgraded = (each.rpartition("/")[2] for each in change.replaces if each != "none")
    found = {each.name for each in _read_by_helm(snapshot)}
    for name in deleting.releases if deleting else upgraded:
        if name not in found:
            why = "its record was not read, so what the command deletes is not known"
            yield Unread(f"release/{name}", "unknown", why)


def _too_large(command: HelmCommand) -> Iterator[tuple[str, str]]:
    if command.chart and command.chart.record_bytes > _RECORD_LIMIT:
        size = f"{command.chart.record_bytes / 2**20:.1f} MiB"
        yield (
            f"its record would take about {size}, and a Secret holds at most 1 MiB",
            "List the chart's large files in .helmignore, or move its CRDs to a chart of their own",
        )


def _created(snapshot: Snapshot) -> list[ObjectRef]:
    """By a request that fails if the object is there by then, unlike a server-side apply."""
    return [
        each.ref
        for each in incoming(snapshot)
        if not (each.is_hook or each.always_created or each.is_outside_its_release)
        if not (applier_of(snapshot, each).server_side or live_metadata(snapshot, each))
    ]


def _created_twice(snapshot: Snapshot) -> Iterator[tuple[str, str]]:
    if twice := [ref for ref, times in Counter(_created(snapshot)).items() if times > 1]:
        yield f"the chart renders {some(twice)} more than once", "Correct the chart or the values"


def _in_the_way_of_an_install(
    snapshot: Snapshot, command: HelmCommand
) -> Iterator[tuple[str, str]]:
    """Each with its cure."""
    home, applies = command.namespace, command.major == 4 and command.server_side is not False
    snapshot.need(NAMESPACES)
    if is_missing(snapshot, home):
        # Helm stores its record first, so the chart's own Namespace comes too late.
        is_in_the_chart = namespace_ref(home).key in incoming_by_key(snapshot)
        why = f"the namespace {home}, which is to hold its record, does not exist"
        if namespace_ref(home) in _created(snapshot):
            if command.create_namespace:
                why = f"--create-namespace and the chart both create the namespace {home}"
            yield why, "Leave the Namespace out of the chart, and use --create-namespace"
        elif not command.create_namespace and (
            is_in_the_chart or all(each.ref.namespace != home for each in incoming(snapshot))
        ):
            yield why, "Add --create-namespace"  # or else each manifest in it has a finding
    if applies and command.force_replace and any(existing(snapshot, e) for e in parts(snapshot)):
        yield (
            "--force-replace cannot take objects over with server-side apply",
            "Add --server-side=false, or use --force-conflicts instead",
        )


def _read_by_helm(snapshot: Snapshot) -> list[Release]:
    """The revisions whose old manifests Helm needs."""
    change = snapshot.options.change
    if change.preflight and change.preflight.deleting:
        return releases_of(snapshot, change.preflight.deleting)
    command = change.command
    if not (isinstance(command, HelmCommand) and command.action == "upgrade") or change.offline:
        return []
    wanted = command.namespace, command.release
    return [each for each in in_force(snapshot) if (each.record.namespace, each.name) == wanted]


def _unreadable_for_helm(snapshot: Snapshot, release: Release) -> Iterator[CommandRefusal]:
    for api_version, kind in list(unserved_types(snapshot, release))[:1]:
        yield CommandRefusal(
            object=release_ref(release),
            message=f"Helm would stop at the old manifests of the release {release}.",
            quote=f'no matches for kind "{kind}" in version "{api_version}"',
            causes=(Blocker(release_ref(release), f"{api_version}/{kind}"),),
        )
