"""The steps that remove an installation cleanly."""

from collections import Counter
from collections.abc import Iterator

from kdoctor.analysis.admission.matching import admission_webhooks
from kdoctor.analysis.installations.installation import Installation
from kdoctor.analysis.removals.data import DESTROYS
from kdoctor.analysis.removals.stranded import LEAVES, STRANDS
from kdoctor.model.findings import Finding, Fix
from kdoctor.model.grouping import grouped
from kdoctor.model.refs import ObjectRef
from kdoctor.model.snapshot import Snapshot
from kdoctor.model.words import some

_MOST_COMMANDS = 5


def safe_order(snapshot: Snapshot, installation: Installation, found: list[Finding]) -> Fix:
    destroyed, stranded, stale = (
        [f for f in found if f.code == code] for code in (DESTROYS, STRANDS, LEAVES)
    )
    held = list(dict.fromkeys(each.object for each in stranded))
    steps = []
    if at_stake := [*(each.object for each in destroyed if each.severity != "info"), *held]:
        steps.append(f"Back up what you need of {some(at_stake)}.")
    # Only what is certainly held gets a command: deleting it runs its controller's cleanup.
    certain = {each.object for each in stranded if each.severity == "error"}
    # A GitOps tool would put back what is deleted under it.
    reconciles = installation.applier.title in ("Flux", "Argo CD")
    in_git = [
        ref for ref in held if ref in certain and reconciles and ref.key in installation.objects
    ]
    if in_git:
        steps.append(f"Remove {some(in_git)} from Git, and wait until that has been pruned.")
    steps += _deletions(snapshot, [ref for ref in held if ref in certain and ref not in in_git])
    if doubtful := [ref for ref in held if ref not in certain]:
        steps.append(f"If their controller would go, delete {some(doubtful)}.")
    steps += _deregistrations(snapshot, stale)
    steps += [installation.removal, snapshot.options.command("kdoctor", "check")]
    notes = tuple(f"{number}. {step}" for number, step in enumerate(steps, start=1))
    return Fix.manual("The safe order", notes=notes)


def _deletions(snapshot: Snapshot, refs: list[ObjectRef]) -> list[str]:
    """Commands, or one sentence where they would be too many to read."""
    by_namespace = grouped(refs, lambda ref: ref.namespace)
    if len(refs) > _MOST_COMMANDS:
        return [f"While the controller runs, delete {some(refs)}, and wait until they have gone."]
    return [
        snapshot.options.command(
            "kubectl", "delete", *(ref.argument for ref in those), namespace=home
        )
        for home, those in by_namespace.items()
    ]


def _deregistrations(snapshot: Snapshot, stale: list[Finding]) -> Iterator[str]:
    webhooks = Counter(hook.configuration for hook in admission_webhooks(snapshot))
    for ref, parts in Counter(each.object for each in stale).items():
        if ref.is_crd:
            yield f"Migrate {ref} to one version, and drop its conversion webhook."
        elif parts < webhooks[ref]:
            yield f"Remove from {ref} the webhooks whose backend goes."
        else:
            yield snapshot.options.command("kubectl", "delete", ref.argument)
