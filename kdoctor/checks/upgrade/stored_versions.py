"""CRDs whose objects may still be stored in an old version."""

from collections.abc import Iterator
from dataclasses import replace

from msgspec import structs

from kdoctor.model.check import Code
from kdoctor.model.findings import Blocker, Finding, Fix
from kdoctor.model.migration import Losses
from kdoctor.model.refs import is_older, join_api_version, split_api_version
from kdoctor.model.snapshot import Snapshot, for_each
from kdoctor.model.words import some
from kdoctor.operations import MigrateStorage
from kdoctor.resources.crds import CONVERSION, CRDS, Crd, with_all_versions
from kdoctor.resources.sweep import listing

CODES = {
    "stale-stored-versions": Code(
        "status.storedVersions lists a version other than the storage version. A later CRD that "
        "drops that version is rejected.",
        "Make sure that the storage version keeps every field. Then send every object an empty "
        "patch, and only then trim status.storedVersions.",
    ),
    "stale-managed-fields": Code(
        "The managedFields of some objects name an old version of their CRD. Once the CRD drops "
        "that version, server-side apply to them fails.",
        "Change the apiVersion of those entries to the storage version, and merge those of one "
        "manager.",
    ),
}
_MOST_PATHS = 30


def run(snapshot: Snapshot) -> Iterator[Finding]:
    crds = (crd for crd in snapshot.objects(CRDS) if not crd.terminating)
    yield from filter(None, for_each(lambda crd: _finding(snapshot, crd), crds))


def _finding(snapshot: Snapshot, crd: Crd) -> Finding | None:
    if named := _in_managed_fields(snapshot, crd):
        crd = with_all_versions(snapshot, crd)
        named = _in_managed_fields(snapshot, crd)  # its storage version may be one of those
    stored = crd.stale_versions
    if not (stored or named):
        return None
    dropped = [each for each in named if not crd.defines(each)]
    says = f"may still have objects stored as {some(stored)}"
    if dropped or not stored:
        says = f"has objects whose managedFields still name {some(dropped or named)}"
    if dropped:
        says += ", which it has dropped; server-side apply to them fails"
    return Finding(
        code="stale-stored-versions" if stored else "stale-managed-fields",
        severity="warning" if dropped else "info",
        object=crd.object,
        message=f"{crd.object} {says}.",
        evidence=(f"its storage version is {crd.storage_version}",),
        reaches_namespace=bool(dropped) and crd.spec.scope == "Namespaced",
        fix=_fix(snapshot, crd, stored, named),
    )


def _in_managed_fields(snapshot: Snapshot, crd: Crd) -> list[str]:
    """The versions that are not served, or are older than the one that is stored."""
    if not (resource := snapshot.discovery.named(crd.name)):
        return []
    query = listing(snapshot, resource, snapshot.options.namespace)
    objects = snapshot.objects(replace(query, optional="old versions in managedFields"))
    used = {each.api_version for obj in objects for each in obj.metadata.managed_fields}
    versions = sorted(split_api_version(each)[1] for each in used if each)
    if crd.storage_version not in crd.served_versions:
        return [each for each in versions if not crd.defines(each)]
    return [v for v in versions if v not in crd.served_versions or is_older(v, crd.storage_version)]


def _fix(snapshot: Snapshot, crd: Crd, stored: tuple[str, ...], named: list[str]) -> Fix:
    if crd.storage_version not in crd.served_versions:
        why = "A rewrite through another version could erase fields."
        return Fix.manual(f"Serve the storage version {crd.storage_version} first", notes=(why,))
    old = sorted({*stored, *filter(crd.defines, named)})
    move = MigrateStorage(
        crd.object,
        crd.storage_version,
        crd.metadata.resource_version,
        stale=tuple(join_api_version(crd.spec.group, each) for each in named),
        stored=stored,
        converted=tuple(old) if crd.converts_by_webhook else (),
    )
    needs = (Blocker(crd.object, CONVERSION),)
    if not (stored or move.converted):
        return Fix(safety="routine", operation=move, needs=needs)
    options = snapshot.options
    if not (options.inquiry.try_repairs or (stored and options.namespace is None)):
        # Whole objects are costly to read, and this run changes nothing.
        later = (
            "`fix` first compares the versions, and the step is risky if anything would be lost."
        )
        return Fix(safety="routine", operation=move, needs=needs, notes=(later,))
    losses = _losses(snapshot, move)
    return Fix(
        safety="routine" if losses == Losses() else "risky",
        operation=structs.replace(move, accepted=losses),
        needs=needs,
        notes=tuple(_notes(losses, crd.storage_version)),
    )


def _losses(snapshot: Snapshot, move: MigrateStorage) -> Losses:
    answer = snapshot.answer(move.migration)
    if answer.reason:
        why = answer.message or answer.reason
        return Losses(unread=dict.fromkeys(move.stored or move.converted, why))
    return answer.value or Losses()


def _notes(losses: Losses, storage: str) -> Iterator[str]:
    if losses.fields:
        verb = "may erase" if losses.unproved else "erases"
        yield f"This {verb} fields that {storage} does not keep: {_in_objects(losses.fields)}."
        if losses.unproved:
            yield f"A dry run could not show whether the converter keeps them: {losses.unproved}"
        else:
            yield f"To keep those fields, first add them to the schema or converter of {storage}."
        yield "The backup has each object as it was."
    for version, why in losses.unread.items():
        yield (
            f"The objects cannot be read as {version} ({why}). A field that only {version} has "
            "would be erased, and the backup would lack it. Make that version readable first."
        )
    if losses.owners:
        yield (
            f"Field managers stop owning fields whose name in {storage} is not known: "
            f"{_in_objects(losses.owners)}. The values stay."
        )


def _in_objects(paths: dict[str, list[str]]) -> str:
    every = sorted({path for those in paths.values() for path in those})
    return f"{some(every, _MOST_PATHS)} (in {some(sorted(paths))})"
