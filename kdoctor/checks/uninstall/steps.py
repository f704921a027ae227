"""The commands of an uninstall. None asks a question or reads its input."""

import json
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from kdoctor.checks.uninstall.registrations import Unserved
from kdoctor.facts.admission.matching import admission_webhooks
from kdoctor.facts.deletion.holds import Hold
from kdoctor.facts.installations.installation import Detach, Installation
from kdoctor.facts.workloads.users import needs_in
from kdoctor.facts.workloads.workloads import Workload
from kdoctor.model.grouping import grouped
from kdoctor.model.refs import ObjectRef, minor_of, refs_of
from kdoctor.model.shapes import Entry, LabelSelector
from kdoctor.model.snapshot import Snapshot
from kdoctor.model.words import some
from kdoctor.operations.writes import finalizer_removal
from kdoctor.resources.crds import Crd, crds_by_name, end_of_conversion
from kdoctor.resources.pod_sets import POD_SETS

_MOST_NAMES = 200  # in one command, which the system limits in length
# Before that, taking a finalizer off by name could add it to an object that had none.
_FIRST_TO_DELETE_BY_NAME = 25
_BY_POSITION = "--type=json"
_OPERATORS = {
    "In": "{key} in ({values})",
    "NotIn": "{key} notin ({values})",
    "Exists": "{key}",
    "DoesNotExist": "!{key}",
}


class Step(NamedTuple):
    says: str  # the line before the command
    command: str


def explained(says: str, commands: Iterable[str]) -> list[Step]:
    """Commands of which the first has the explanation for all."""
    return [Step("" if place else says, each) for place, each in enumerate(commands)]


def batches(refs: Iterable[ObjectRef]) -> Iterator[list[ObjectRef]]:
    """As many as one command can take. Cluster-scoped objects, which others need, come last."""
    by_namespace = grouped(dict.fromkeys(refs), lambda ref: ref.namespace)
    for home in sorted(by_namespace, key=lambda home: (home is None, home)):
        those = by_namespace[home]
        yield from (those[n : n + _MOST_NAMES] for n in range(0, len(those), _MOST_NAMES))


def delete(snapshot: Snapshot, batch: list[ObjectRef], *flags: str) -> str:
    words = (*(ref.argument for ref in batch), *flags, "--ignore-not-found")
    return snapshot.options.command("kubectl", "delete", *words, namespace=batch[0].namespace)


def await_end(snapshot: Snapshot, workloads: list[Workload]) -> list[Step]:
    commands = (
        snapshot.options.command(
            *("kubectl", "wait", "--for=delete", "pod", "--timeout=5m"),
            *("-l", selector),
            namespace=each.ref.namespace,
        )
        for each in workloads
        if (selector := _selector_of(snapshot, each))
    )
    return explained("Wait until the controller's pods have gone:", dict.fromkeys(commands))


def _selector_of(snapshot: Snapshot, workload: Workload) -> str:
    """After a stuck upgrade, the old pod lacks some of the template's labels."""
    ref, selector = workload.ref, LabelSelector(workload.labels)
    if query := POD_SETS.get(ref.key[:2]):
        purpose = "which pods are the controller's"
        for each in needs_in(snapshot, (query.resource,), ref.namespace, purpose) or ():
            if each.name == ref.name:
                selector = each.selector or selector
    terms = [f"{key}={value}" for key, value in selector.match_labels.items()]
    for term in selector.match_expressions:
        terms.append(_OPERATORS[term.operator].format(key=term.key, values=",".join(term.values)))
    return ",".join(terms)


def strip(snapshot: Snapshot, held: list[Hold], may_be_off: bool) -> list[Step]:
    """kubectl does it, since `fix` passes over live objects whose controller may run elsewhere."""
    own = grouped((each for each in held if each.section == "metadata"), lambda e: e.entry.ref)
    commands = []
    patches = grouped(own, lambda ref: _without_finalizers(snapshot, own[ref]))
    for patch, refs in patches.items():
        for batch in batches(refs):
            names = (_at_stored_version(own[ref][0].entry) for ref in batch)
            words = ("patch", *names, *patch)
            commands.append(
                snapshot.options.command("kubectl", *words, namespace=batch[0].namespace)
            )
    for each in held:
        if each.section == "spec":  # which kubectl cannot patch
            words = ("--finalizer", each.finalizer, "--only", each.entry.ref.argument)
            forced = ("fix", "finalizers", "--include-live", "--force", "--yes", *words)
            commands.append(snapshot.options.command("kdoctor", *forced))
    finalizers = some(dict.fromkeys(each.finalizer for each in held))
    says = f"Take {finalizers} off {some(dict.fromkeys(e.entry.ref for e in held))}"
    says += ", which skips the cleanup"
    if going := [each.entry.ref for each in held if each.entry.metadata.deletion_timestamp]:
        says += f". That ends the deletion of {some(dict.fromkeys(going))}, which has begun already"
    if may_be_off and any(_BY_POSITION in each for each in patches):
        says += ". If an earlier cleanup has taken it off, this fails harmlessly, so go on"
    elif may_be_off:
        says += ". If an earlier cleanup has deleted an object, this says NotFound, so go on"
    return explained(f"{says}:", commands)


def _without_finalizers(snapshot: Snapshot, held: list[Hold]) -> tuple[str, ...]:
    """By name where the server can do that, which also succeeds if they are off already."""
    entry, names = held[0].entry, sorted({each.finalizer for each in held})
    minor = minor_of(snapshot.cluster.version) or 0
    if entry.resource.built_in and minor >= _FIRST_TO_DELETE_BY_NAME:
        return "-p", _compact({"metadata": {"$deleteFromPrimitiveList/finalizers": names}})
    return _BY_POSITION, "-p", _compact(finalizer_removal(entry.metadata.finalizers, names))


def _at_stored_version(entry: Entry) -> str:
    """Any other version would need the conversion webhook, which may have gone."""
    resource = entry.resource
    if resource.built_in or len(resource.versions) == 1:
        return entry.ref.argument
    return f"{resource.plural}.{resource.versions[0]}.{resource.group}/{entry.metadata.name}"


def deregister(snapshot: Snapshot, registrations: list[Unserved]) -> Iterator[Step]:
    webhooks = grouped(admission_webhooks(snapshot), lambda hook: hook.configuration)
    for ref, parts in grouped(registrations, lambda each: each.object).items():
        if ref.is_crd:
            yield from _end_conversion(snapshot, crds_by_name(snapshot)[ref.name])
        elif len(parts) < len(webhooks.get(ref, ())):
            patch = {"webhooks": [{"name": each.part, "$patch": "delete"} for each in parts]}
            says = (
                f"Remove {some(each.part for each in parts)} from {ref}; its other webhooks stay:"
            )
            yield Step(says, snapshot.options.kubectl("patch", ref, "-p", _compact(patch)))
        else:
            yield Step(f"Delete {ref}, whose backend goes:", delete(snapshot, [ref]))


def _end_conversion(snapshot: Snapshot, crd: Crd) -> Iterator[Step]:
    """Without its webhook, a write through another version would lose fields."""
    ref, stored = crd.object, crd.storage_version
    if crd.status.stored_versions != (stored,):
        words = ("fix", "upgrade", "--only", ref.argument, "--yes")
        says = f"Store every object of {ref} as {stored}, while its conversion webhook answers:"
        yield Step(says, snapshot.options.command("kdoctor", *words))
    patch = end_of_conversion(crd)
    says = (
        f"Drop the conversion webhook of {ref}. Its objects stay, and are served only as {stored}:"
    )
    yield Step(says, snapshot.options.kubectl("patch", ref, "--type=json", "-p", _compact(patch)))


def detach(snapshot: Snapshot, tool: Installation, way: Detach) -> Step:
    """Remove a GitOps parent alone. It is one step: if the patch is refused, it would prune."""
    how, patch = way
    let_go = snapshot.options.kubectl("patch", tool.ref, "--type=merge", "-p", patch)
    says = f"Delete {tool.title} without its objects. {how} first, and go on only if that works:"
    return Step(says, f"{let_go} && {delete(snapshot, [tool.ref])}")


def forget(snapshot: Snapshot, tool: Installation) -> list[Step]:
    says = f"Delete Helm's records of {tool.title}, with its values and its history:"
    return [Step(says, delete(snapshot, batch)) for batch in batches(refs_of(tool.records))]


def _compact(value: object) -> str:
    return json.dumps(value, separators=(",", ":"))
