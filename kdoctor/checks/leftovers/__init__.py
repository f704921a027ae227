"""What has outlived its installation."""

from collections.abc import Iterator

from kdoctor.checks.leftovers.crds import unserved_crds
from kdoctor.checks.leftovers.leftover import Leftover, installation_names
from kdoctor.checks.leftovers.marks import blocked_by, of_releases, unclaimed_versions
from kdoctor.checks.leftovers.rbac import dangling_bindings, their_roles
from kdoctor.facts.deletion.cleanups import cleanup_warning, held_by
from kdoctor.facts.deletion.reach import Cascade, cascade
from kdoctor.facts.objects.deletion_state import DELETION_INPUTS
from kdoctor.model.check import Check, Code
from kdoctor.model.findings import Finding, Fix
from kdoctor.model.queries import SWEEP
from kdoctor.model.refs import Key
from kdoctor.model.shapes import Entry
from kdoctor.model.snapshot import Snapshot, for_each, paired
from kdoctor.model.words import count, quoted, some
from kdoctor.operations import DeleteObject
from kdoctor.resources.data_kinds import data_in, holds_data, types_holding
from kdoctor.resources.sweep import swept_types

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
        "No Subscription refers to this ClusterServiceVersion, so OLM does not upgrade it, and a "
        "new Subscription to the same operator cannot resolve.",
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


def run(snapshot: Snapshot) -> Iterator[Finding]:
    found: dict[Key, tuple[str, Leftover]] = {}
    for code, leftovers in paired(lambda code: list(_FINDERS[code](snapshot)), _FINDERS):
        found = {each.entry.ref.key: (code, each) for each in leftovers} | found
    roles = their_roles(snapshot, [leftover for _, leftover in found.values()])
    found = {each.entry.ref.key: ("leftover-rbac", each) for each in roles} | found
    names = installation_names(leftover for _, leftover in found.values())
    named = ((c, e._replace(product=names.get(e.product, e.product))) for c, e in found.values())
    yield from for_each(lambda each: _finding(snapshot, *each), named)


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
    deletion = DeleteObject(entry.ref, entry.metadata.resource_version)
    found = cascade(snapshot, deletion)
    cleanups = cleanup_warning(snapshot, [entry, *found.taken])
    if stake := _at_stake(snapshot, entry, found):
        delete = snapshot.options.kubectl("delete", entry.ref)
        return Fix.manual(f"Delete it yourself, if {stake}{cleanups}", delete)
    return Fix(
        safety="risky",
        summary=f"Delete what is left of {leftover.product}",
        operation=deletion,
        reversible=True,
        notes=("Something that kdoctor cannot see may still use it.",),
    )


def _at_stake(snapshot: Snapshot, entry: Entry, found: Cascade) -> str:
    """Completes "if ...". Empty if its deletion destroys no data."""
    if entry.ref.is_crd:
        if objects := [each for each in found.taken if each.resource.name == entry.metadata.name]:
            held = any(each.metadata.finalizers for each in objects)
            first = ", and have run `kdoctor fix finalizers --include-live`" if held else ""
            rest = [each.ref for each in found.taken if data_in(each.ref)]
            also = f" or {some(rest)}" if rest else ""
            return f"you no longer need its {count(len(objects), 'object')}{also}{first}"
        if snapshot.discovery.named(entry.metadata.name) not in swept_types(found.seen_in):
            return "you no longer need its objects, which could not be read"
    elif data_in(entry.ref):
        return "you no longer need its data"
    if data := [each.ref for each in found.taken if holds_data(each.ref)]:
        return f"you no longer need {some(data)}, which would be deleted too"
    if hidden := [each for each in found.unseen if each in types_holding("storage", "objects")]:
        return f"it owns no {some(hidden)} that you need; those could not be read"
    below = (hold.finalizer for each in found.taken for hold in held_by(snapshot, each.ref))
    finalizers = dict.fromkeys((*entry.metadata.finalizers, *below))
    cleanups = [each for each in finalizers if not each.startswith("operators.coreos.com/")]
    return f"you no longer need what the finalizer {some(cleanups)} guards" if cleanups else ""


CHECK = Check(
    name="leftovers",
    summary="What an uninstall has left behind: Helm's objects, CRDs, RBAC and OLM's operators.",
    codes=CODES,
    inputs=(SWEEP, *DELETION_INPUTS),
    run=run,
)
