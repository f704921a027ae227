"""Objects that another Helm release already owns."""

from collections.abc import Iterator

from kdoctor.analysis.changes.incoming import (
    Incoming,
    incoming,
    live_metadata,
    release_label,
    release_named_by,
)
from kdoctor.analysis.installations.helm import RELEASE_NAME, RELEASE_NAMESPACE
from kdoctor.model.check import Code
from kdoctor.model.findings import Finding, Fix, Severity
from kdoctor.model.shapes import Metadata
from kdoctor.model.snapshot import Snapshot
from kdoctor.model.words import count, some

CODES = {
    "manifest-owned-elsewhere": Code(
        "An object of this name belongs to another Helm release. Helm refuses to take it over, "
        "and kubectl would overwrite it.",
        "Rename it, or leave it out of one of the two releases.",
    ),
    "manifest-exists-outside-helm": Code(
        "The manifest comes from a chart, and an object of this name exists that no release owns. "
        "Helm refuses to install over it.",
        "Delete the object, or let Helm adopt it with --take-ownership.",
    ),
    "manifest-owner-unclear": Code(
        "The objects exist and belong to Helm releases, but the manifests do not say which "
        "release they are.",
        "Nothing, if this is an upgrade of that release. Give `helm template` the release's name, "
        "and label objects with app.kubernetes.io/instance.",
    ),
}
_MANAGED_BY = "app.kubernetes.io/managed-by"


def run(snapshot: Snapshot) -> Iterator[Finding]:
    existing = [
        (item, live)
        for item in incoming(snapshot)
        if not item.always_created and (live := live_metadata(snapshot, item))
    ]
    # Some charts put more than the release's name in the label. Live objects show what it means.
    aliases = {(release_label(live.labels), _owner(live)) for _, live in existing}
    unclear: dict[str, list[Incoming]] = {}
    for item, live in existing:
        if RELEASE_NAME not in live.annotations:
            # `helm template | kubectl apply` leaves the label, and never meets Helm's refusal.
            from_chart = item.manifest.marks("labels").get(_MANAGED_BY) == "Helm"
            if from_chart and live.labels.get(_MANAGED_BY) != "Helm":
                yield _outside_helm(item)
            continue
        name, owner = release_named_by(snapshot, item.manifest), _owner(live)
        annotated = item.manifest.marks("annotations").get(RELEASE_NAMESPACE)
        home = annotated or snapshot.options.change.home
        same_name = name in (None, live.annotations[RELEASE_NAME]) or (name, owner) in aliases
        if not same_name or (name and home not in (None, live.annotations.get(RELEASE_NAMESPACE))):
            yield _owned_elsewhere(item, owner, f"{home}/{name}" if home else str(name))
        elif name is None:
            unclear.setdefault(owner, []).append(item)
    yield from (_unclear(snapshot, owner, items, len(unclear)) for owner, items in unclear.items())


def _owner(live: Metadata) -> str:
    return f"{live.annotations.get(RELEASE_NAMESPACE)}/{live.annotations.get(RELEASE_NAME)}"


def _owned_elsewhere(item: Incoming, owner: str, newcomer: str) -> Finding:
    says = f"belongs to the Helm release {owner}, so the release {newcomer} cannot have it"
    fix = Fix(safety="manual", summary=f"Rename it, or leave it to {owner}")
    details = {"release": newcomer, "owner": owner}
    return item.finding("manifest-owned-elsewhere", "error", says, fix=fix, details=details)


def _outside_helm(item: Incoming) -> Finding:
    says = "exists outside any Helm release, so Helm would refuse to install over it"
    fix = Fix(safety="manual", summary="Delete it, or pass --take-ownership to Helm")
    return item.finding("manifest-exists-outside-helm", "warning", says, fix=fix)


def _unclear(snapshot: Snapshot, owner: str, items: list[Incoming], owners: int) -> Finding:
    """An upgrade changes the objects of just one release, which lives where -n says."""
    plausible = owners == 1 and snapshot.options.change.home in (None, owner.partition("/")[0])
    severity: Severity = "info" if plausible else "warning"
    says = f"would change {count(len(items), 'object')} of the Helm release {owner}"
    message, which = f"The manifests name no release, and {says}.", some(i.ref for i in items)
    return items[0].finding("manifest-owner-unclear", severity, says, which, message=message)
