"""What has outlived its installation."""

from collections.abc import Iterator

from kdoctor.analysis.deletion.garbage_collector import collected_with
from kdoctor.analysis.deletion.state import DELETION_INPUTS
from kdoctor.analysis.leftovers.crds import unserved_crds
from kdoctor.analysis.leftovers.leftover import Leftover, installation_names
from kdoctor.analysis.leftovers.marks import blocked_by, of_releases, unclaimed_versions
from kdoctor.analysis.leftovers.rbac import dangling_bindings, their_roles
from kdoctor.analysis.removals.simulation import contents
from kdoctor.model.check import Check, Code
from kdoctor.model.findings import Finding, Fix
from kdoctor.model.queries import SWEEP
from kdoctor.model.refs import Key
from kdoctor.model.shapes import Entry
from kdoctor.model.snapshot import Snapshot, for_each
from kdoctor.model.words import count, quoted, some
from kdoctor.operations import DeleteObject
from kdoctor.resources.sweep import swept_types, unswept

CODES = {
    "leftover-of-release": Code(
        "The object bears Helm's two annotations and has no owner, and its release no longer "
        "exists. Helm keeps some objects on purpose.",
        "Delete it, unless you still use it or will install the release again.",
    ),
    "leftover-crd": Code(
        "No workload has rights on the CRD's API group or is named like it. No tool manages it.",
        "Delete it, unless its controller is yet to be installed or runs outside the cluster. Its "
        "objects go with it.",
    ),
    "leftover-binding": Code(
        "Every subject of the binding is a service account that is gone. Whoever creates an "
        "account of that name gets its rights.",
        "Delete it.",
    ),
    "leftover-rbac": Code(
        "A role that only leftovers are bound to, or a role or a binding that is labelled as part "
        "of a product of which only leftovers remain.",
        "Delete it.",
    ),
    "leftover-operator-version": Code(
        "No Subscription refers to this ClusterServiceVersion, so OLM does not upgrade "
        "it, and a new "
        "Subscription to the same operator cannot resolve.",
        "Delete it. That stops the operator until its Subscription installs it again, and leaves "
        "its CRDs and their objects.",
    ),
}
_FINDERS = {
    "leftover-of-release": of_releases,
    "leftover-crd": unserved_crds,
    "leftover-binding": dangling_bindings,
    "leftover-operator-version": unclaimed_versions,
}
_HOLDS_DISKS = ("persistentvolumeclaims", "persistentvolumes", "namespaces")
_HOLDS_DATA = (*_HOLDS_DISKS, "secrets")
_WOULD_RUN_AGAIN = ("pods", "jobs.batch")


def run(snapshot: Snapshot) -> Iterator[Finding]:
    found: dict[Key, tuple[str, Leftover]] = {}
    each_kind = for_each(lambda finder: list(finder(snapshot)), _FINDERS.values())
    for code, leftovers in zip(_FINDERS, each_kind, strict=True):
        found = {each.entry.ref.key: (code, each) for each in leftovers} | found
    roles = their_roles(snapshot, [leftover for _, leftover in found.values()])
    found = {each.entry.ref.key: ("leftover-rbac", each) for each in roles} | found
    names = installation_names(leftover for _, leftover in found.values())
    for code, each in found.values():
        yield _finding(snapshot, code, each._replace(product=names.get(each.product, each.product)))


def _finding(snapshot: Snapshot, code: str, leftover: Leftover) -> Finding:
    entry, product, why = leftover
    evidence = []
    if subscription := blocked_by(snapshot, entry):
        why += f", so {subscription.ref('', 'Subscription')} cannot resolve"
        evidence.append(
            f"it says {quoted(subscription.status.condition('ResolutionFailed').message)}"
        )
    return Finding(
        code=code,
        severity="error" if subscription else "info",
        object=entry.ref,
        message=f"{entry.ref} is left over from {product}: {why}.",
        evidence=tuple(evidence),
        details={"product": product},
        fix=_fix(snapshot, leftover),
    )


def _fix(snapshot: Snapshot, leftover: Leftover) -> Fix:
    entry = leftover.entry
    dependents = collected_with(snapshot, [entry])
    if stake := _at_stake(snapshot, entry, dependents):
        delete = snapshot.options.kubectl("delete", entry.ref)
        return Fix.manual(f"Delete it yourself, if {stake}", delete)
    notes = ["Something that kdoctor cannot see may still use it."]
    if dependents:
        notes.append(
            f"The garbage collector will then delete {some(each.ref for each in dependents)}."
        )
    return Fix(
        safety="risky",
        summary=f"Delete what is left of {leftover.product}",
        operation=DeleteObject(entry.ref, entry.metadata.resource_version),
        reversible=not (dependents or unswept(snapshot))
        and entry.resource.name not in _WOULD_RUN_AGAIN,
        notes=tuple(notes),
    )


def _at_stake(snapshot: Snapshot, entry: Entry, dependents: list[Entry]) -> str:
    """Completes "if ...". Empty if its deletion destroys no data."""
    if entry.resource.name in _HOLDS_DATA:
        return "you no longer need its data"
    if entry.ref.is_crd:
        if objects := contents(snapshot, entry):
            held = any(each.metadata.finalizers for each in objects)
            first = ", and have run `kdoctor fix finalizers --include-live`" if held else ""
            return f"you no longer need its {count(len(objects), 'object')}{first}"
        if snapshot.options.namespace or snapshot.discovery.named(
            entry.metadata.name
        ) not in swept_types(snapshot):
            return "you no longer need its objects, which could not be read"
    if data := [
        each.ref for each in dependents if each.resource.name in _HOLDS_DATA or each.ref.is_crd
    ]:
        return f"you no longer need {some(data)}, which would be deleted too"
    if hidden := [each.name for each in unswept(snapshot) if each.name in _HOLDS_DISKS]:
        return f"it owns no {some(hidden)} that you need; those could not be read"
    cleanups = [
        each for each in entry.metadata.finalizers if not each.startswith("operators.coreos.com/")
    ]
    return f"it is safe to run the cleanup of its finalizer {some(cleanups)}" if cleanups else ""


CHECK = Check(
    name="leftovers",
    summary="What has outlived its installation: Helm's objects, CRDs, RBAC and OLM's operators.",
    codes=CODES,
    inputs=(SWEEP, *DELETION_INPUTS),
    run=run,
)
