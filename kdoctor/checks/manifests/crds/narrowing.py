"""CRDs that accept less than before, and the live objects that this hurts."""

from collections.abc import Iterator
from typing import NamedTuple

from kdoctor.checks.manifests.crds.crd_changes import CrdChange, SchemaChange, crd_changes
from kdoctor.checks.manifests.crds.misfits import DROPPED, Misfit, Misfits, Validation
from kdoctor.checks.manifests.input.incoming import incoming_by_key
from kdoctor.checks.manifests.pruning.dropped import is_doomed
from kdoctor.checks.manifests.replay import rehearsed
from kdoctor.model.check import Code
from kdoctor.model.findings import Finding, Result, Severity, Untested
from kdoctor.model.grouping import by_first, distinct, grouped
from kdoctor.model.refs import ObjectRef
from kdoctor.model.snapshot import Snapshot, all_of
from kdoctor.model.words import count, some

CODES = {
    "manifest-crd-drops-fields": Code(
        "Live objects have a field that the new schema lacks. The server hides it at once, and "
        "the next write to the object loses it for good.",
        "Keep the field in the CRD, or back the objects up and remove the field from them first.",
    ),
    "manifest-crd-rejects-objects": Code(
        "Live objects are invalid under the new schema. They cannot be created again, as in a "
        "restore, and even their controller's updates may be refused.",
        "Correct the objects before the upgrade, or relax the schema.",
    ),
    "manifest-crd-narrows": Code(
        "The new schema accepts less than the old one, or has other defaults or CEL rules. No "
        "live object was found to be affected. With --offline it is a warning, as none was tested.",
        "Nothing in this cluster. Objects that are kept elsewhere, as in Git, may need a change.",
    ),
}
_MOST_LINES = 4
_MOST_DETAILS = 100


class _Hurt(NamedTuple):
    ref: ObjectRef
    misfit: Misfit
    is_stored: bool

    @property
    def is_in_status(self) -> bool:
        """Which its controller writes anew."""
        return self.misfit.path.startswith("status")


def run(snapshot: Snapshot) -> list[Result]:
    return all_of(_judged(snapshot, change) for change in crd_changes(snapshot).values())


def harms_objects(snapshot: Snapshot, change: CrdChange) -> bool:
    found = (each for each in _judged(snapshot, change) if isinstance(each, Finding))
    return any(each.code != "manifest-crd-narrows" for each in found)


def _judged(snapshot: Snapshot, change: CrdChange) -> Iterator[Result]:
    if not change.schema_changes:
        return
    queries = [(each, _query(change, each)) for each in change.schema_changes if each.narrows]
    snapshot.need(*(query for _, query in queries))
    validations = [(each, t) for each, query in queries if (t := snapshot.answer(query).value)]
    found = (
        _Hurt(ref, misfit, schema.is_stored)
        for schema, validation in validations
        for misfit in validation.misfits
        if (ref := _if_it_stays(snapshot, change, misfit))
    )
    hurt = distinct(found, lambda each: (each.ref, each.misfit.path))
    for is_dropped, those in grouped(hurt, lambda each: each.misfit.says == DROPPED).items():
        yield _harm(change, is_dropped, those)
    if not hurt and change.is_applied:
        yield _narrows(change, [t for _, t in validations], len(validations) == len(queries))
    is_rehearsed = change.is_applied and rehearsed(snapshot) and not snapshot.options.change.offline
    if not is_rehearsed and any(
        d.kind == "rule" for each in change.schema_changes for d in each.differences
    ):
        why = "new or changed CEL rules are untested on live objects; --rehearse tests them"
        yield Untested(change.item.ref, "untested", why)


def _query(change: CrdChange, schema: SchemaChange) -> Misfits:
    # Other versions may need a converter, which the upgrade may be about to repair.
    optional = "" if schema.is_stored else "objects at versions that are not stored"
    name, new_version = change.item.ref.name, schema.new_version
    return Misfits(
        name, None, optional, new_version, schema.old, schema.new, version=schema.old_version
    )


def _if_it_stays(snapshot: Snapshot, change: CrdChange, misfit: Misfit) -> ObjectRef | None:
    """One that is among the manifests is judged in its new form, but for what others have set."""
    if not (crd := change.item.crd):
        return None
    ref = ObjectRef(*crd.group_kind, misfit.namespace, misfit.name)
    is_replaced = ref.key in incoming_by_key(snapshot) and not misfit.by_others
    return None if is_replaced or is_doomed(snapshot, ref.key) else ref


def _harm(change: CrdChange, is_dropped: bool, found: list[_Hurt]) -> Finding:
    is_grave = any(each.is_stored and not each.is_in_status for each in found)
    found.sort(key=lambda each: each.is_in_status)
    objects = count(len({each.ref for each in found}), "object")
    by_field = by_first((f"{m.path or 'the object'} {m.says}", ref) for ref, m, _ in found)
    lines = [f"{what} in {some(refs)}" for what, refs in by_field.items()]
    code = "manifest-crd-drops-fields" if is_dropped else "manifest-crd-rejects-objects"
    paths = some(dict.fromkeys(each.path or "the root" for _, each, _ in found), 2)
    says = f"would drop {paths} from {objects}, permanently at the next write"
    if not is_dropped:
        says = f"would make {objects} invalid, at {paths}"
    return change.item.finding(
        code,
        "error" if is_grave and change.is_applied else "warning",
        says + ("" if change.is_applied else ", once you apply it"),
        *_first(lines),
        comes_first=is_dropped,
        minor=not change.is_applied,
        details={
            "fields": [{"object": str(r), "path": m.path} for r, m, _ in found[:_MOST_DETAILS]]
        },
        fix=CODES[code].fix,
    )


def _narrows(change: CrdChange, validations: list[Validation], all_read: bool) -> Finding:
    changes = change.schema_changes
    alike = by_first((str(d), c.new_version) for c in changes for d in c.differences)
    lines = [f"{', '.join(dict.fromkeys(versions))}: {line}" for line, versions in alike.items()]
    tested = max((each.tested for each in validations), default=0)
    says = "has new defaults or CEL rules in its schema"
    if any(each.narrows for each in changes):
        outcome = (
            f"of {count(tested, 'live object')}, none is affected"
            if tested
            else "it has no objects"
        )
        says = (
            "has a stricter schema than before; "
            f"{outcome if all_read else 'no live object was tested'}"
        )
    severity: Severity = "info" if all_read else "warning"
    return change.item.finding("manifest-crd-narrows", severity, says, *_first(lines))


def _first(lines: list[str]) -> list[str]:
    rest = lines[_MOST_LINES:]
    return [*lines[:_MOST_LINES], f"and {len(rest):,} more"] if rest else lines
