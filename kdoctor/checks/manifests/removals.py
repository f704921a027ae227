"""What the upgrade deletes, and whom that hurts."""

from collections.abc import Iterator

from msgspec.structs import replace

from kdoctor.analysis.changes.cures import HOLDS_DATA
from kdoctor.analysis.changes.dropped import dropped, removal_of_dropped
from kdoctor.analysis.changes.incoming import applier_of, incoming, incoming_by_key
from kdoctor.analysis.changes.placing import given, is_rendered_chart, live_metadata
from kdoctor.analysis.changes.replaced import owners, replaced
from kdoctor.analysis.installations.installation import Installation
from kdoctor.analysis.removals.data import DESTROYS, destroyed
from kdoctor.analysis.removals.simulation import Removal
from kdoctor.analysis.removals.stranded import LEAVES, STRANDS, stale, stranded
from kdoctor.model.check import Code
from kdoctor.model.findings import Finding, Result
from kdoctor.model.refs import Key, ObjectRef
from kdoctor.model.snapshot import Snapshot, all_of
from kdoctor.model.words import count, some
from kdoctor.resources.pod_sets import POD_SETS

CODES = {
    "manifest-destroys-data": Code(
        "The upgrade deletes a volume claim, a CRD that has objects, or a namespace that holds "
        "some, usually because the manifests no longer have it.",
        "Keep it in the manifests, or mark the live object so that its tool keeps it.",
    ),
    "manifest-strands-object": Code(
        "The upgrade deletes the controller of this object's finalizer.",
        "Delete the object before the upgrade, and wait until it has gone.",
    ),
    "manifest-removes": Code(
        "The installation has objects that the manifests lack. Its tool deletes them, or leaves "
        "them behind.",
        "Nothing, if that is meant. If the manifests are only a part, pass --replaces none.",
    ),
    "manifest-replaces-unknown": Code(
        "The live objects belong to an installation that cannot be read here, or that the "
        "manifests do not match. What the upgrade deletes was not tested.",
        "Name the installation or its old manifests with --replaces, or pass --replaces none.",
    ),
}
_CODE = {
    DESTROYS: "manifest-destroys-data",
    STRANDS: "manifest-strands-object",
    LEAVES: "manifest-leaves-registration",
}
_PARTIAL = (
    "if these manifests are only a part, pass --replaces none; if the chart uses lookup, render "
    "it with --dry-run=server"
)


def run(snapshot: Snapshot) -> Iterator[Result]:
    installation, change = replaced(snapshot), snapshot.options.change
    if installation is None:
        if change.replaces != "none" and (change.replaces or owners(snapshot)):
            whose = change.replaces or some(owners(snapshot))
            message = f"What the upgrade deletes was not tested: it was not compared with {whose}."
            fix = CODES["manifest-replaces-unknown"].fix
            yield given(snapshot)[0].finding(
                "manifest-replaces-unknown", "info", "", message=message, fix=fix
            )
    elif installation.unread:
        yield installation.gap
    elif not any(each.draft for each in change.manifests):
        removal = removal_of_dropped(snapshot)
        harms = _harms(snapshot, removal) if removal else _possible_losses(snapshot)
        yield from (_in_context(snapshot, installation, each) for each in harms)
        yield from _summary(snapshot, installation)


def _harms(snapshot: Snapshot, removal: Removal) -> list[Finding]:
    """A workload that is new in the manifests may be the old one under another name."""
    new = (
        each
        for each in incoming(snapshot)
        if not (each.always_created or live_metadata(snapshot, each))
    )
    has_a_successor = any(each.ref.key[:2] in POD_SETS for each in new)
    found = all_of(each(snapshot, removal) for each in (destroyed, stranded))
    found += stale(snapshot, removal, backends_stay=has_a_successor)
    return [
        each
        for each in found
        if each.code == DESTROYS
        or (each.code == STRANDS and not has_a_successor)
        or (each.code == LEAVES and each.object.key not in incoming_by_key(snapshot))
    ]


def _possible_losses(snapshot: Snapshot) -> list[Finding]:
    """Offline, nothing tells what they hold."""
    return [
        Finding(
            code=DESTROYS,
            severity="error",
            object=ref,
            comes_first=True,
            message=f"{ref} would be deleted, with all that it holds.",
            evidence=tuple(
                f"to keep it, {way}" for way in filter(None, [applier_of(snapshot).to_keep])
            ),
        )
        for ref in _refs(dropped(snapshot).deleted)
        if ref.kind in HOLDS_DATA
    ]


def _in_context(snapshot: Snapshot, installation: Installation, harm: Finding) -> Finding:
    applier, is_inferred = applier_of(snapshot), snapshot.options.change.replaces is None
    is_sure = applier.prunes and (is_rendered_chart(snapshot) or not is_inferred)
    # A claim counts as data unless its volume is known to be retained.
    is_a_claim = harm.object.kind == "PersistentVolumeClaim" and harm.severity == "warning"
    severity = "error" if is_a_claim else harm.severity
    lacking = _refs(dropped(snapshot).deleted)
    what = "it" if harm.object.key in dropped(snapshot).deleted else some(lacking)
    cause = f"{what} is in {installation.title}, but not in the new manifests"
    return replace(
        harm,
        code=_CODE[harm.code],
        severity="warning" if severity == "error" and not is_sure else severity,
        evidence=(cause, *harm.evidence, *_doubts(snapshot)),
    )


def _doubts(snapshot: Snapshot) -> Iterator[str]:
    applier = applier_of(snapshot)
    if applier.tool is None:
        yield "Helm, Argo CD and Flux delete what is dropped, and kubectl does not; pass --applier"
    elif applier.prunes is None:
        yield f"{applier.title} deletes what is dropped only in a sync that prunes"
    if snapshot.options.change.replaces is None:
        yield _PARTIAL


def _summary(snapshot: Snapshot, installation: Installation) -> Iterator[Finding]:
    deleted, kept = map(_refs, dropped(snapshot))
    if deleted or kept:
        verb = "deletes" if applier_of(snapshot).prunes else "may delete"
        fates = [(verb, deleted), ("leaves behind", kept)]
        does = " and ".join(f"{verb} {count(len(refs), 'object')}" for verb, refs in fates if refs)
        yield Finding(
            code="manifest-removes",
            severity="info",
            object=installation.ref,
            message=f"The upgrade of {installation.title} {does}.",
            evidence=tuple(f"it {verb} {some(refs, 10)}" for verb, refs in fates if refs),
        )


def _refs(keys: frozenset[Key]) -> list[ObjectRef]:
    return sorted((ObjectRef(*key) for key in keys), key=str)
