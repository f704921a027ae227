"""What an uninstall, or the deletion that `why` asks about, would destroy or strand."""

from collections import Counter
from collections.abc import Iterator

from msgspec.structs import replace

from kdoctor.checks.uninstall.data import DESTROYS, losses
from kdoctor.checks.uninstall.order import safe_order
from kdoctor.checks.uninstall.stranded import LEAVES, STRANDS, stale, stranded
from kdoctor.checks.uninstall.taints import LEAVES_TAINT, TAINT_INPUTS, unlifted_taints
from kdoctor.facts import installations
from kdoctor.facts.admission.matching import fail_closed_webhooks
from kdoctor.facts.admission.registrations import REGISTRATION_INPUTS
from kdoctor.facts.deletion.claims import claims_of
from kdoctor.facts.deletion.simulation import Removal, simulate
from kdoctor.facts.installations.installation import Installation
from kdoctor.model.check import Check, Code
from kdoctor.model.findings import Finding, Result
from kdoctor.model.queries import SWEEP, Sweep
from kdoctor.model.refs import named
from kdoctor.model.shapes import Entry
from kdoctor.model.snapshot import Snapshot, all_of
from kdoctor.model.words import count, some
from kdoctor.resources.namespaces import NAMESPACES
from kdoctor.resources.pod_sets import POD_SETS
from kdoctor.resources.sweep import by_uid, contents, existing
from kdoctor.resources.webhooks import Verb

ORDER = "uninstall-order"
CODES = {
    DESTROYS: Code(
        "Something that holds data would be deleted: a CRD or a namespace with all that is in it, "
        "a claim, a volume, a snapshot, an operator's StatefulSet, or an object whose cleanup is "
        "destructive. A claim's or a snapshot's data stays only under the policy Retain. What "
        "could not be read counts too, and so does a Secret, a ConfigMap or a service account "
        "that is still in use.",
        "To keep the data, run the commands 1, 2, ... of the finding uninstall-order. Otherwise "
        "back up what you need first.",
    ),
    STRANDS: Code(
        "The controller of this object's finalizer would be deleted. Without it the object can "
        "never finish deleting, nor can its namespace or CRD.",
        "To keep what the object manages, remove the finalizer once the controller has stopped. "
        "Deleting the object beforehand runs its cleanup, which may destroy what it manages.",
    ),
    LEAVES: Code(
        "An APIService or a webhook would outlive the Service that it points at, or its pods.",
        "Delete it. If the controller writes it, do that after the controller has stopped.",
    ),
    LEAVES_TAINT: Code(
        "The agent that removes a start-up taint from the nodes would be deleted. No ordinary pod "
        "could then run on a node that has the taint or gets it later.",
        "Take the taint out of the node pools' configuration, and off the nodes afterwards.",
    ),
    ORDER: Code(
        "What would be deleted, and the commands that remove it cleanly. If that could destroy "
        "something, there are two ways: the commands 1, 2, ... keep what the operator manages, "
        "and R1, R2, ... remove it.",
        "Run the commands of one way in order, and stop at any that fails.",
    ),
}


def run(snapshot: Snapshot) -> Iterator[Result]:
    written, subject = snapshot.options.change.uninstall, snapshot.options.inquiry.subject
    if written or subject:
        snapshot.need(SWEEP, NAMESPACES, *REGISTRATION_INPUTS)
    if written and (installation := installations.find(snapshot, written)):
        yield from _uninstall(snapshot, installation)
    entry = by_uid(snapshot).get(subject.uid) if subject and subject.uid else None
    if entry and not entry.metadata.deletion_timestamp:
        yield from _deletion(snapshot, entry)


def _uninstall(snapshot: Snapshot, installation: Installation) -> Iterator[Result]:
    if installation.unread:
        yield installation.gap
        return
    removal = simulate(snapshot, installation)
    found = all_of(each(snapshot, removal) for each in (losses, stranded, stale, unlifted_taints))
    yield from (each.gap for each in removal.nested.values() if each.unread)
    for each in found:
        is_doubtful = each.severity == "error" and not installation.is_certain
        yield replace(each, severity="warning") if is_doubtful else each
    strands = {each.object.key for each in found if each.code == STRANDS and installation.waits}
    awaited = strands & removal.doomed.keys() | installation.needs_confirmation
    size = count(len(installation.objects), "object")
    preflight = snapshot.options.change.preflight
    is_a_delete = preflight and preflight.deleting and preflight.deleting.program == "kubectl"
    doing = "Deleting" if is_a_delete else "Uninstalling"
    yield Finding(
        code=ORDER,
        severity="info",
        object=installation.ref,
        message=f"{doing} {installation.title} removes {size}.",
        evidence=(*installation.caveats, *_halts(removal), *_left(snapshot, removal)),
        details={"deletes": named(removal.doomed), "waitsFor": named(awaited)},
        fix=safe_order(snapshot, removal),
    )


def _halts(removal: Removal) -> Iterator[str]:
    if guarded := named(removal.installation.needs_confirmation):
        yield f"it halts until someone confirms the deletion of {some(guarded)}"


def _deletion(snapshot: Snapshot, subject: Entry) -> Iterator[Result]:
    """Only what would block the deletion is an error here, since that is what `why` exits 1 for."""
    ref = subject.ref
    delete = snapshot.options.kubectl("delete", ref, "--ignore-not-found")
    only = frozenset([ref.key])
    removal = simulate(
        snapshot, Installation(ref=ref, title=str(ref), noun="", objects=only, removal=delete)
    )
    found = list(losses(snapshot, removal))
    runs_something = any(
        key[:2] in (*POD_SETS, ("", "Service"), ("", "Pod")) for key in removal.doomed
    )
    if runs_something or ref.is_namespace or ref.kind.endswith(("Role", "RoleBinding")):
        snapshot.need(Sweep(whole_cluster=True))
        # The `finalizers` check speaks for what has no controller already.
        losing = (f for f in stranded(snapshot, removal) if f.details["controller"] != "gone")
        found += all_of([losing, stale(snapshot, removal)])
    yield from (each.gap for each in removal.nested.values() if each.unread)
    awaited = _awaited(snapshot, removal, subject)
    for each in found:
        blocks = each.severity == "error" and _blocks(snapshot, each, subject, awaited)
        yield replace(each, severity="error" if blocks else "info")
    others = [entry for key, entry in removal.doomed.items() if key != ref.key]
    if others or found:
        kinds = Counter(entry.resource.kind for entry in others).most_common()
        caveats = [line for each in removal.nested.values() for line in each.caveats]
        takes_steps = any(each.code != DESTROYS for each in found)
        yield Finding(
            code=ORDER,
            severity="info",
            object=ref,
            message=f"Deleting {ref} also deletes {count(len(others), 'object')}.",
            evidence=(
                *filter(None, [some((f"{kind} ({n:,})" for kind, n in kinds), 10)]),
                *caveats[:1],
                *_left(snapshot, removal),
            ),
            fix=safe_order(snapshot, _as_uninstall(snapshot, removal)) if takes_steps else None,
        )


def _as_uninstall(snapshot: Snapshot, removal: Removal) -> Removal:
    """To delete a GitOps parent is to uninstall what it stands for."""
    parent = removal.nested.get(removal.installation.ref.key)
    return simulate(snapshot, parent) if parent else removal


def _awaited(snapshot: Snapshot, removal: Removal, subject: Entry) -> list[Entry]:
    """What must go before the subject can."""
    parent = removal.nested.get(subject.ref.key)
    members = (
        [removal.doomed[key] for key in parent.objects & removal.doomed.keys()]
        if parent and parent.waits
        else []
    )
    return [
        *members,
        *(inside for each in (subject, *members) for inside in contents(snapshot, each)),
    ]


def _blocks(snapshot: Snapshot, finding: Finding, subject: Entry, awaited: list[Entry]) -> bool:
    if finding.code == STRANDS:
        return any(each.ref.key == finding.object.key for each in awaited)
    if finding.code != LEAVES:
        return False
    if finding.object.is_api_service:
        return any(each.ref.is_namespace for each in (subject, *awaited))
    if finding.object.is_crd:
        return any(each.resource.name == finding.object.name for each in awaited)
    requests = ((each, verb) for each in awaited for verb in _requests_for(each))
    hooks = (hook for each, verb in requests for hook in fail_closed_webhooks(snapshot, each, verb))
    return any(
        (hook.configuration, f"left:{hook.webhook.name}") == (finding.object, finding.part)
        for hook in hooks
    )


def _requests_for(entry: Entry) -> tuple[Verb, ...]:
    return ("DELETE", "UPDATE") if entry.metadata.finalizers else ("DELETE",)


def _left(snapshot: Snapshot, removal: Removal) -> Iterator[str]:
    kept = {key for each in removal.with_nested for key in each.kept - removal.doomed.keys()}
    if kept:
        yield f"it leaves {some(named(kept))}"
    made = (claim.ref for each in removal.doomed.values() for claim in claims_of(snapshot, each))
    if claims := [ref for ref in made if not removal.takes(ref)]:
        yield f"it leaves {some(claims)}, which a new installation would take up with the old data"
    types = existing(snapshot, kept)
    objects = (e.ref for each in types if each.ref.is_crd for e in contents(snapshot, each))
    unmanaged = [ref for ref in objects if not removal.takes(ref)]
    if unmanaged and removal.takes_a_workload:
        yield f"it leaves {some(unmanaged)}, which nothing may manage afterwards"


CHECK = Check(
    name="uninstall",
    summary="What an uninstall or a deletion would destroy or leave hanging, and the commands "
    "that do it safely.",
    codes=CODES,
    run=run,
    instead_of_fix="Before an uninstall, run `kdoctor preflight helm uninstall NAME`. "
    "After one, run `kdoctor fix finalizers`.",
    shown_by_why=CODES,
    follows_subject=True,
    reads_ahead=lambda snapshot: snapshot.need(*TAINT_INPUTS),
    implied_by=lambda change, _: bool(change.uninstall),
)
