"""Objects that another Helm release already owns."""

from collections.abc import Iterator

from msgspec.structs import replace

from kdoctor.evidence.incoming import Incoming, incoming, live_metadata, release_named_by
from kdoctor.model.check import Code
from kdoctor.model.findings import Finding
from kdoctor.model.shapes import Metadata
from kdoctor.model.snapshot import Snapshot
from kdoctor.model.words import count, some

CODES = {
    "manifest-owned-elsewhere": Code(
        "An object of this name belongs to another Helm release. Helm refuses to take it over, "
        "and kubectl would overwrite it.",
        "Rename it, or leave it out of one of the two releases.",
    ),
    "manifest-owner-unclear": Code(
        "The objects exist and belong to Helm releases, but the manifests do not say which "
        "release they are.",
        "Nothing, if this is an upgrade of that release. Give `helm template` the release's name, "
        "and label objects with app.kubernetes.io/instance.",
    ),
}
_NAME, _NAMESPACE = "meta.helm.sh/release-name", "meta.helm.sh/release-namespace"


def run(snapshot: Snapshot) -> Iterator[Finding]:
    unclear = []
    for item in incoming(snapshot):
        live = live_metadata(snapshot, item)
        if live is None or _NAME not in live.annotations or item.always_created:
            continue
        owner = f"{live.annotations.get(_NAMESPACE)}/{live.annotations[_NAME]}"
        name = release_named_by(snapshot, item.manifest)
        home = item.manifest.marks("annotations").get(_NAMESPACE) or snapshot.options.home
        if name is None:
            unclear.append((item, owner))
        elif not _same_name(item, live, name) or home not in (
            None,
            live.annotations.get(_NAMESPACE),
        ):
            newcomer = f"{home}/{name}" if home else name
            says = f"is part of the release {newcomer}, but belongs to the release {owner}"
            finding = item.finding("manifest-owned-elsewhere", "error", says)
            yield replace(finding, details={"release": newcomer, "owner": owner})
    if unclear:
        owners = dict.fromkeys(owner for _, owner in unclear)
        yield replace(
            unclear[0][0].finding(
                "manifest-owner-unclear", "warning" if len(owners) > 1 else "info", ""
            ),
            message="The manifests name no release, and would change "
            f"{count(len(unclear), 'object')} "
            f"of the Helm release {some(owners)}.",
        )


def _same_name(item: Incoming, live: Metadata, name: str) -> bool:
    """Some charts put more than the release's name in the label; then it is on the object too."""
    if _NAME in item.manifest.marks("annotations"):
        return name == live.annotations[_NAME]
    labels = (live.labels.get(key) for key in ("app.kubernetes.io/instance", "release"))
    return name in (live.annotations[_NAME], *labels)
