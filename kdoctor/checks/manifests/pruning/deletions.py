"""What the upgrade deletes, and whom that hurts."""

import shlex
from collections.abc import Iterator

from msgspec.structs import replace

from kdoctor.checks.manifests.input.incoming import applier_of_part, incoming_by_key
from kdoctor.checks.manifests.input.replaced import (
    Part,
    owners,
    part_of,
    parts,
    replaces_nothing,
    replacing,
)
from kdoctor.checks.manifests.pruning.dropped import dropped, removal_of_dropped
from kdoctor.checks.manifests.pruning.recreated import removal_by_applying
from kdoctor.checks.manifests.pruning.successors import has_new_backend, has_new_controller
from kdoctor.checks.uninstall.data import DESTROYS, destroyed, is_grave, unread_losses
from kdoctor.checks.uninstall.stranded import LEAVES, STRANDS, stale, stranded
from kdoctor.facts.deletion.simulation import Removal
from kdoctor.facts.installations.installation import Installation
from kdoctor.model.check import Code
from kdoctor.model.findings import Finding, Result, Unread
from kdoctor.model.grouping import grouped
from kdoctor.model.refs import ObjectRef, named, refs_of
from kdoctor.model.snapshot import Snapshot, all_of
from kdoctor.model.words import count, some
from kdoctor.resources.data_kinds import holds_data
from kdoctor.resources.sweep import owners_of

CODES = {
    "manifest-destroys-data": Code(
        "The upgrade deletes a volume claim, a CRD that has objects, or a namespace that holds "
        "such data. Either the manifests no longer contain the object or its owner, or the tool "
        "recreates it.",
        "Keep it in the manifests, or mark the live object so that its tool keeps it.",
    ),
    "manifest-strands-object": Code(
        "The upgrade deletes the controller of this object's finalizer.",
        "To keep what the object manages, remove its finalizer after the upgrade. Deleting the "
        "object beforehand runs its cleanup, which may destroy what it manages.",
    ),
    "manifest-removes": Code(
        "The installation has objects that the manifests lack. Its tool deletes them, or leaves "
        "them behind.",
        "Nothing, if you intend that. If the manifests are only a part, pass --replaces none.",
    ),
    "manifest-replaces-unknown": Code(
        "The live objects belong to an installation that cannot be read here, or that the "
        "manifests do not match. What the upgrade deletes is not known. If that may be data, the "
        "run is incomplete.",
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
    yield from filter(None, (_not_compared(snapshot, each) for each in parts(snapshot)))
    yield from all_of(
        _of_installation(snapshot, part, part.installation)
        for part in replacing(snapshot)
        if part.installation
    )


def _not_compared(snapshot: Snapshot, part: Part) -> Finding | None:
    if part.installation or not part.items or replaces_nothing(snapshot):
        return None
    if not (whose := part.old.written if part.old else some(owners(snapshot, part))):
        return None
    code = "manifest-replaces-unknown"
    message = f"What the upgrade deletes was not tested: it was not compared with {whose}."
    return part.items[0].finding(code, "info", "", message=message, fix=CODES[code].fix)


def _of_installation(
    snapshot: Snapshot, part: Part, installation: Installation
) -> Iterator[Result]:
    if installation.unread:
        yield installation.gap
        return
    if any(each.manifest.draft for each in part.items):
        return
    removal = removal_of_dropped(snapshot, part)
    harms = _harms(snapshot, part, removal) if removal else _possible_losses(snapshot, part)
    # A GitOps parent that does not prune by itself deletes nothing until someone says so.
    told = applier_of_part(snapshot, part)
    waits = told.prunes is None and told.tool and told.tool == installation.applier.tool
    losses = [each.object for each in harms if each.code == DESTROYS and is_grave(each)]
    if losses and not (part.is_whole or waits):
        yield _undecided(part, installation, losses)
    if part.basis != "suspected":
        is_sure = part.is_whole and not waits
        yield from (_in_context(snapshot, part, installation, each, is_sure) for each in harms)
        yield from _summary(snapshot, part, installation)


def _undecided(part: Part, installation: Installation, losses: list[ObjectRef]) -> Unread:
    ref = installation.ref
    kind = "helm" if ref.kind == "Release" else ref.kind.lower()
    named = shlex.quote("/".join(filter(None, (kind, ref.namespace, ref.name))))
    whole = f"--replaces {named}"
    if not (part.basis == "inferred" or installation.removal):
        whole = "--replaces with the path to its old manifests, since it cannot be read here"
    return Unread(
        ref.argument,
        "undecided",
        f"if these manifests are all of {installation.title}, data is lost with {some(losses)}. "
        f"If they are, pass {whole}. If they are only a part, pass --replaces none, or "
        "--applier kubectl if kubectl applies them",
    )


def _harms(snapshot: Snapshot, part: Part, removal: Removal) -> list[Finding]:
    """A workload that is new in the manifests may be the old one under another name."""

    def stands(harm: Finding) -> bool:
        if harm.code == STRANDS:
            return not has_new_controller(snapshot, removal, harm.object)
        if harm.code != LEAVES:
            return True
        if service := harm.details.get("service"):
            is_deleted = removal.takes(ObjectRef("", "Service", *service.split("/", 1)))
            is_served = not is_deleted and has_new_backend(snapshot, service)
        else:  # a webhook at a URL, which its controller registers
            is_served = has_new_controller(snapshot, removal, harm.object)
        return not (is_served or harm.object.key in incoming_by_key(snapshot))

    found = all_of(
        [_losses(snapshot, part, removal), stranded(snapshot, removal), stale(snapshot, removal)]
    )
    return list(filter(stands, found))


def _losses(snapshot: Snapshot, part: Part, removal: Removal) -> Iterator[Finding]:
    """An object may have one owner that is dropped, and another that is recreated."""
    yield from unread_losses(snapshot, removal)
    applying = removal_by_applying(snapshot)
    if not applying:
        yield from destroyed(snapshot, removal)
        return
    both = removal_of_dropped(snapshot, part, applying.installation.objects) or removal
    yield from (e for e in destroyed(snapshot, both) if e.object.key not in applying.doomed)


def _possible_losses(snapshot: Snapshot, part: Part) -> list[Finding]:
    """Offline, nothing tells what they hold."""
    to_keep = applier_of_part(snapshot, part).to_keep
    return [
        Finding(
            code=DESTROYS,
            severity="error",
            object=ref,
            comes_first=True,
            message=f"{ref} would be deleted, with all that it holds.",
            evidence=(f"to keep it, {to_keep}",) if to_keep else (),
        )
        for ref in refs_of(dropped(snapshot, part).deleted)
        if holds_data(ref)
    ]


def _in_context(
    snapshot: Snapshot, part: Part, installation: Installation, harm: Finding, is_sure: bool
) -> Finding:
    deleted, _, moved, _ = dropped(snapshot, part)
    removal = removal_of_dropped(snapshot, part)
    entry = removal.doomed.get(harm.object.key) if removal else None
    its_owners = deleted & {each.ref.key for each in owners_of(snapshot, entry)} if entry else None
    gone = refs_of(its_owners or deleted)
    what = f"{some(gone)} {'is' if len(gone) == 1 else 'are'}"
    what = "it is" if harm.object.key in deleted else what
    cause = f"{what} in {installation.title}, but not in the new manifests"
    if reinstalled := applier_of_part(snapshot, part).reinstalls:
        cause = reinstalled
    elif maker := installation.followers.get(harm.object.key):
        cause = (
            f"it bears the mark of {installation.title}, which prunes it once "
            f"{ObjectRef(*maker)} has gone, at a later sync"
        )
    elif taker := moved.get(harm.object.key):
        cause = (
            f"it moves to {part_of(snapshot, taker).bundle}, but the {_event(snapshot, part)} "
            f"of {installation.title} deletes it all the same"
        )
    return replace(
        harm,
        code=_CODE[harm.code],
        severity=("error" if is_sure else "warning") if is_grave(harm) else harm.severity,
        evidence=(cause, *harm.evidence, *_doubts(snapshot, part)),
    )


def _doubts(snapshot: Snapshot, part: Part) -> Iterator[str]:
    applier = applier_of_part(snapshot, part)
    if applier.tool is None:
        yield "Helm and GitOps tools delete what is dropped, and kubectl does not; pass --applier"
    elif applier.prunes is None:
        yield f"{applier.title} deletes what is dropped only in a sync that prunes"
    if guarded := refs_of(dropped(snapshot, part).guarded):
        yield f"{applier.title} halts until someone confirms the deletion of {some(guarded)}"
    if part.basis == "inferred":
        yield _PARTIAL


def _event(snapshot: Snapshot, part: Part) -> str:
    deployment = snapshot.options.change.deployments.get(part.bundle.deployer or "")
    return "removal" if deployment and deployment.is_removed else "upgrade"


def _summary(snapshot: Snapshot, part: Part, installation: Installation) -> Iterator[Finding]:
    deleted, kept, moved, guarded = dropped(snapshot, part)
    removal, applier = removal_of_dropped(snapshot, part), applier_of_part(snapshot, part)
    back = deleted.intersection(incoming_by_key(snapshot) if applier.reinstalls else ())
    if deleted or kept:
        verb = "deletes" if applier.prunes else "may delete"
        leaves, condition = "leaves behind", ""
        if not part.is_whole:
            verb, leaves = verb.replace("deletes", "would delete"), "would leave behind"
            condition = f", if these manifests are the whole {installation.noun}"
        fates = [
            (verb, refs_of(deleted - back)),
            ("recreates", refs_of(back)),
            (leaves, refs_of(kept)),
        ]
        does = " and ".join(f"{verb} {count(len(refs), 'object')}" for verb, refs in fates if refs)
        heirs = grouped(moved.values(), lambda each: part_of(snapshot, each).bundle)
        yield Finding(
            code="manifest-removes",
            severity="info",
            object=installation.ref,
            message=f"The {_event(snapshot, part)} of {installation.title} {does}{condition}.",
            details={
                "deletes": named((removal.doomed.keys() if removal else deleted) - back),
                "recreates": named(back),
                "waitsFor": named(guarded),
            },
            evidence=(
                *filter(None, [applier.reinstalls]),
                *(f"it {verb} {some(refs, 10)}" for verb, refs in fates if refs),
                *(f"{to} then has {some(e.ref for e in those)}" for to, those in heirs.items()),
            ),
        )
