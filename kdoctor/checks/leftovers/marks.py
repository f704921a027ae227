"""Objects that bear the mark of a Helm release or of an OLM operator that no longer exists."""

from collections.abc import Iterator
from dataclasses import replace

from msgspec import field

from kdoctor.checks.leftovers.leftover import Leftover, is_unattended, stands_alone
from kdoctor.checks.leftovers.running import by_release, has_ended
from kdoctor.checks.leftovers.usage import is_used
from kdoctor.model.queries import Objects
from kdoctor.model.shapes import Conditions, Entry, KubeObject
from kdoctor.model.snapshot import Snapshot, all_of, where
from kdoctor.resources.sweep import by_resource

VERSIONS = "clusterserviceversions.operators.coreos.com"


class SubscriptionStatus(Conditions, frozen=True):
    installed: str = field(default="", name="installedCSV")
    current: str = field(default="", name="currentCSV")


class Subscription(KubeObject, frozen=True):
    stored_as = "Subscription"
    status: SubscriptionStatus = SubscriptionStatus()


SUBSCRIPTIONS = Objects(
    "subscriptions.operators.coreos.com", Subscription, optional="which operators OLM manages"
)


def of_releases(snapshot: Snapshot) -> Iterator[Leftover]:
    marked = by_release(snapshot)
    yield from all_of(_left_of(snapshot, key, those) for key, those in marked.items() if key)


def _left_of(
    snapshot: Snapshot, release: tuple[str, str], entries: list[Entry]
) -> Iterator[Leftover]:
    def is_left(entry: Entry) -> bool:
        return stands_alone(snapshot, entry) and not is_used(snapshot, entry)

    if any(stands_alone(snapshot, each) for each in entries) and has_ended(snapshot, release):
        why = f"its Helm release {'/'.join(release)} is gone"
        for entry in where(is_left, entries):
            yield Leftover(entry, release[1], why)


def unclaimed_versions(snapshot: Snapshot) -> Iterator[Leftover]:
    """OLM copies each into the namespaces that it watches, and installs its own without one."""
    versions = [
        each
        for each in by_resource(snapshot).get(VERSIONS, ())
        if "olm.copiedFrom" not in each.metadata.labels and each.metadata.name != "packageserver"
    ]
    if versions and snapshot.has(_subscriptions(snapshot)):
        for entry in versions:
            if not _is_claimed(snapshot, entry) and (
                is_unattended(snapshot, entry) or blocked_by(snapshot, entry)
            ):
                yield Leftover(
                    entry, entry.metadata.name.partition(".v")[0], "no Subscription refers to it"
                )


def blocked_by(snapshot: Snapshot, version: Entry) -> Subscription | None:
    """A Subscription that cannot resolve for as long as this ClusterServiceVersion exists."""
    for each in _beside(snapshot, version) if version.resource.name == VERSIONS else ():
        failure = each.status.condition("ResolutionFailed")
        if failure.status == "True" and version.metadata.name in failure.message:
            return each
    return None


def _is_claimed(snapshot: Snapshot, version: Entry) -> bool:
    claims = ((each.status.installed, each.status.current) for each in _beside(snapshot, version))
    return any(version.metadata.name in each for each in claims)


def _beside(snapshot: Snapshot, version: Entry) -> list[Subscription]:
    subscriptions = snapshot.objects(_subscriptions(snapshot))
    return [each for each in subscriptions if each.metadata.namespace == version.metadata.namespace]


def _subscriptions(snapshot: Snapshot) -> Objects[Subscription]:
    return replace(SUBSCRIPTIONS, namespace=snapshot.options.namespace)
