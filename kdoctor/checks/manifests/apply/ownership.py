"""Objects that another Helm release already owns."""

from collections.abc import Iterator

from kdoctor.checks.manifests.input.bundles import release_label
from kdoctor.checks.manifests.input.incoming import MANAGED_BY, applier_of, incoming
from kdoctor.checks.manifests.input.placing import Incoming, live_metadata, release_named_by
from kdoctor.checks.manifests.input.replaced import Part, part_of, parts
from kdoctor.checks.manifests.pruning.dropped import dropped, giver_of
from kdoctor.facts.installations.helm.applying import is_kept_by_helm
from kdoctor.facts.installations.helm.releases import RELEASE_NAME, RELEASE_NAMESPACE
from kdoctor.model.check import Code
from kdoctor.model.findings import Finding, Fix, Severity
from kdoctor.model.shapes import Metadata
from kdoctor.model.snapshot import Snapshot
from kdoctor.model.words import count, some
from kdoctor.resources.data_kinds import holds_data

CODES = {
    "manifest-owned-elsewhere": Code(
        "An object of this name belongs to another Helm release. Helm refuses to take it over, "
        "and kubectl and Flux would overwrite it.",
        "Rename it, or leave it out of one of the two releases.",
    ),
    "manifest-exists-outside-helm": Code(
        "An object of this name exists without Helm's label and both its annotations, so Helm "
        "refuses to install over it.",
        "Let Helm adopt it with --take-ownership, or leave it out of the release. Never delete a "
        "CRD, a claim or a namespace to get past this: all that it holds goes with it.",
    ),
    "manifest-owner-unclear": Code(
        "The objects exist and belong to Helm releases, but the manifests do not say which "
        "release they are.",
        "Nothing, if this is an upgrade of that release. Give `helm template` the release's name, "
        "and label objects with app.kubernetes.io/instance.",
    ),
}
_KEEP = "helm.sh/resource-policy=keep"
_GOES_WITH_THE_RELEASE = (
    f"An uninstall then deletes it with all that it holds, unless the chart marks it {_KEEP}."
)


def run(snapshot: Snapshot) -> Iterator[Finding]:
    existing = [
        (item, live)
        for item in incoming(snapshot)
        if not (item.always_created or item.is_hook or item.is_outside_its_release)
        and (live := live_metadata(snapshot, item))
    ]
    # Some charts put more than the release's name in the label. Live objects show what it means.
    aliases = {(release_label(live.labels), _owner(live)) for _, live in existing}
    unclear: dict[str, list[Incoming]] = {}
    for item, live in existing:
        part = part_of(snapshot, item)
        installation = part.installation
        is_marked = RELEASE_NAME in live.annotations and RELEASE_NAMESPACE in live.annotations
        is_member = installation is not None and item.ref.key in installation.members
        if not (is_member or (is_marked and live.labels.get(MANAGED_BY) == "Helm")):
            yield from _outside_helm(snapshot, item, live)
        if is_marked and _is_taken_over(snapshot, item, live, is_member):
            yield _taken_over(snapshot, item, live)
            continue
        if not is_marked or (is_member and part.basis == "named"):
            continue
        if giver := giver_of(snapshot, item):
            yield from _moved(snapshot, item, live, giver)
            continue
        name, owner = release_named_by(snapshot, item.manifest), _owner(live)
        annotated = item.manifest.marks("annotations").get(RELEASE_NAMESPACE)
        home = annotated or part.home
        same_name = name in (None, live.annotations[RELEASE_NAME]) or (name, owner) in aliases
        is_at_home = is_member or home in (None, live.annotations[RELEASE_NAMESPACE])
        if not same_name or (name and not is_at_home):
            yield _owned_elsewhere(item, owner, f"{home}/{name}" if home else str(name))
        elif name is None and not (is_member and part.bundle.is_chart):
            unclear.setdefault(owner, []).append(item)
    yield from (_unclear(snapshot, owner, items, len(unclear)) for owner, items in unclear.items())


def _owner(live: Metadata) -> str:
    return f"{live.annotations.get(RELEASE_NAMESPACE)}/{live.annotations.get(RELEASE_NAME)}"


def _is_taken_over(snapshot: Snapshot, item: Incoming, live: Metadata, is_member: bool) -> bool:
    """Whether Helm is told to take what belongs to a release that is not among the manifests."""
    applier, part = applier_of(snapshot, item), part_of(snapshot, item)
    if not (applier.tool == "helm" and applier.adopts) or is_member or giver_of(snapshot, item):
        return False
    release = part.old and part.old.release
    own = release.name if release else release_named_by(snapshot, item.manifest)
    return own not in (None, live.annotations[RELEASE_NAME])


def _taken_over(snapshot: Snapshot, item: Incoming, live: Metadata) -> Finding:
    owner, tool = _owner(live), applier_of(snapshot, item).title
    return item.finding(
        "manifest-owned-elsewhere",
        "warning",
        f"belongs to the Helm release {owner}, and {tool} would take it over",
        f"{owner} can still change it, and deletes it when it is uninstalled",
        details={"owner": owner},
        fix=Fix.manual(f"Rename it, or remove it from these manifests or from {owner}"),
    )


def _owned_elsewhere(item: Incoming, owner: str, newcomer: str) -> Finding:
    says = f"belongs to the Helm release {owner}, so the release {newcomer} cannot have it"
    fix = Fix.manual(f"Rename it, or remove it from these manifests, since {owner} owns it")
    if item.ref.is_crd:
        fix = Fix.manual(f"Have the chart leave its CRDs out, since {owner} owns them")
    details = {"release": newcomer, "owner": owner}
    return item.finding("manifest-owned-elsewhere", "error", says, fix=fix, details=details)


def _moved(snapshot: Snapshot, item: Incoming, live: Metadata, giver: Part) -> Iterator[Finding]:
    """Helm lets a release have it once the other has deleted it, or its annotations are changed."""
    taker, owner = part_of(snapshot, item), _owner(live)
    name = release_named_by(snapshot, item.manifest) or str(taker.bundle)
    newcomer = f"{taker.home}/{name}" if taker.home else name
    if applier_of(snapshot, item).adopts or owner == newcomer:
        return
    order = [each.bundle for each in parts(snapshot)]
    is_deleted = item.ref.key in dropped(snapshot, giver).deleted
    if is_deleted and giver.bundle in order[: order.index(taker.bundle)]:
        return
    marks = f"{RELEASE_NAME}={name}", f"{RELEASE_NAMESPACE}={taker.home or item.ref.namespace}"
    hand_over = snapshot.options.kubectl("annotate", item.ref, "--overwrite", *marks)
    fix = Fix.manual("Hand it over first", hand_over)
    if is_deleted and holds_data(item.ref):
        keep = snapshot.options.kubectl("annotate", item.ref, "--overwrite", _KEEP, *marks)
        fix = Fix.manual(f"Hand it over first, and keep {owner} from deleting it", keep)
    elif is_deleted:
        fix = Fix.manual(f"Upgrade {owner} first, which deletes it with all that it holds")
    yield item.finding(
        "manifest-owned-elsewhere",
        "error",
        f"moves to the release {newcomer}, but will still belong to the Helm release {owner}",
        f"{owner} is upgraded later in the stream" if is_deleted else f"{owner} leaves it behind",
        details={"release": newcomer, "owner": owner},
        fix=fix,
    )


def _outside_helm(snapshot: Snapshot, item: Incoming, live: Metadata) -> Iterator[Finding]:
    applier = applier_of(snapshot, item)
    # Plain manifests are often rendered from a chart, and keep its label.
    may_be_helm = item.marks.get(MANAGED_BY) == "Helm" != live.labels.get(MANAGED_BY)
    if applier.adopts and not (applier.tool is None and may_be_helm):
        return
    lacks = [] if live.labels.get(MANAGED_BY) == "Helm" else [f"the label {MANAGED_BY}=Helm"]
    lacks += [
        f"the annotation {key}"
        for key in (RELEASE_NAME, RELEASE_NAMESPACE)
        if key not in live.annotations
    ]
    goes_with_it = holds_data(item.ref) and not is_kept_by_helm(item.marks)
    says = "exists outside any Helm release, so Helm would refuse to install over it"
    yield item.finding(
        "manifest-exists-outside-helm",
        "error" if applier.tool else "warning",
        says,
        f"it lacks {some(lacks)}",
        details={"cause": says},
        fix=Fix.manual(
            "If the release is to own it, pass --take-ownership to Helm",
            notes=(_GOES_WITH_THE_RELEASE,) if goes_with_it else (),
        ),
    )


def _unclear(snapshot: Snapshot, owner: str, items: list[Incoming], owners: int) -> Finding:
    """An upgrade changes the objects of just one release, which lives where -n says."""
    plausible = owners == 1 and snapshot.options.change.home in (None, owner.partition("/")[0])
    severity: Severity = "info" if plausible else "warning"
    says = f"would change {count(len(items), 'object')} of the Helm release {owner}"
    message, which = f"The manifests name no release, and {says}.", some(i.ref for i in items)
    return items[0].finding("manifest-owner-unclear", severity, says, which, message=message)
