"""What kdoctor itself has left in the cluster: exemptions, annotations and backups."""

from collections.abc import Iterator
from dataclasses import replace

from kdoctor.checks.traces.exemptions import Exemption, Exemptions
from kdoctor.model.check import Check, Code
from kdoctor.model.exemption_marks import BINDING, PREFIX
from kdoctor.model.findings import Finding, Fix
from kdoctor.model.grouping import grouped
from kdoctor.model.passage import Passage
from kdoctor.model.plan import RUN_LABEL
from kdoctor.model.queries import SWEEP, Objects
from kdoctor.model.refs import ObjectRef
from kdoctor.model.shapes import Entry, KubeObject
from kdoctor.model.snapshot import Snapshot, all_of, for_each
from kdoctor.model.words import some
from kdoctor.operations import Exempt, ToggleAnnotation
from kdoctor.operations.annotate import SIGNALS
from kdoctor.resources.namespaces import NAMESPACES, is_terminating
from kdoctor.resources.sweep import by_resource, listing
from kdoctor.resources.webhooks import ADMISSION_INPUTS, GROUP, WEBHOOK_CONFIGURATIONS

CODES = {
    "exemption-left": Code(
        "`kdoctor fix` has let some requests skip a webhook or an admission policy, and that "
        "exemption is still there. It is a warning once the exempted objects are gone, or if it "
        "also covers objects that are not being deleted.",
        "End it with `kdoctor fix traces`. While it is still needed, `kdoctor undo` ends it.",
    ),
    "annotation-left": Code(
        "`kdoctor fix` has annotated a live object to make its controller look at it again, and "
        "the annotation is still there. It has no other effect.",
        "Remove it with `kdoctor fix traces`.",
    ),
    "backup-left": Code(
        "`kdoctor fix` ran in a pod, such as a chart's cleanup hook, and has copied its backups to "
        "Secrets. They hold whole objects, and nothing deletes them.",
        "Delete them once you know that you will not undo that run.",
    ),
}
_PURPOSE = "whether kdoctor has left an exemption, and whether that is still needed"


def run(snapshot: Snapshot) -> list[Finding]:
    kinds = (*WEBHOOK_CONFIGURATIONS, "ValidatingAdmissionPolicy", BINDING)
    exemptions = (_exemptions(snapshot, kind) for kind in kinds)
    return all_of([*exemptions, _annotations(snapshot), _backups(snapshot)])


def _exemptions(snapshot: Snapshot, kind: str) -> Iterator[Finding]:
    resource = snapshot.discovery.of_kind(GROUP, kind)
    if resource is None:
        return
    if configurations := WEBHOOK_CONFIGURATIONS.get(kind):
        webhooks = (hook for each in snapshot.objects(configurations) for hook in each.webhooks)
        may_hold_one = any(c.name.startswith(PREFIX) for w in webhooks for c in w.match_conditions)
    else:
        # Fresh, or a `check` straight after a `fix` might miss a new policy.
        query = Objects(resource.name, KubeObject, fresh=True, optional=_PURPOSE)
        may_hold_one = bool(snapshot.objects(query))
    if may_hold_one:
        found = snapshot.answer(Exemptions(resource.name, None, _PURPOSE)).value or ()
        yield from for_each(lambda each: _exemption(snapshot, kind, each), found)


def _exemption(snapshot: Snapshot, kind: str, exemption: Exemption) -> Finding:
    holder = ObjectRef(GROUP, kind, None, exemption.holder, exemption.uid)
    passage, is_certain = exemption.passage, exemption.is_certain
    ending = Exempt(holder, exemption.entry, exemption.webhook, ended=True, for_good=is_certain)
    covered = _covered(snapshot, passage) if passage else None
    going = [each.ref for each in covered or () if passage and _is_going(snapshot, passage, each)]
    staying = sorted({each.ref for each in covered or ()}.difference(going), key=str)
    if covered is None:
        state = "kdoctor cannot tell whether it is still needed."
    elif not going:
        state = "The objects that it was for have gone."
    else:
        state = f"It is there for the deletion of {some(going)}."
    if staying:
        state += f" It also leaves {some(staying)} unguarded."
    is_needed = bool(going) and not staying and is_certain
    whose = (
        "An exemption from `kdoctor fix`" if is_certain else "What looks like kdoctor's exemption"
    )
    doubt = "kdoctor has changed this binding, but the exclusion has no mark and may be your own."
    namespace = snapshot.options.namespace
    return Finding(
        code="exemption-left",
        severity="info" if is_needed else "warning",
        object=holder,
        part=f"{exemption.webhook}:{exemption.name}".lstrip(":"),
        message=f"{whose} lets {passage or 'some requests'} skip {ending.subject}. {state}",
        evidence=(_where(kind, exemption),),
        details={"webhook": exemption.webhook} if exemption.webhook else {},
        # Without namespaces of its own, it may matter in any.
        reaches_namespace=not (passage and passage.namespaces) or namespace in passage.namespaces,
        fix=Fix(
            safety="routine" if is_certain else "risky",
            operation=ending,
            notes=() if is_certain else (doubt,),
            not_yet=f"it is still needed for {some(going)}" if is_needed else "",
        ),
    )


def _where(kind: str, exemption: Exemption) -> str:
    if kind != BINDING:
        return f"it is the match condition {exemption.name}"
    if "key" in exemption.entry:
        return "it is in spec.matchResources.namespaceSelector"
    return "it is in spec.matchResources.excludeResourceRules, which apply to every namespace"


def _covered(snapshot: Snapshot, passage: Passage) -> list[Entry] | None:
    """The objects that pass, or for one of any type, the namespaces. None if they are unread."""
    discovery, entries = snapshot.discovery, []
    for name in passage.types or [NAMESPACES.resource]:
        if resource := discovery.named(name):
            query = replace(listing(snapshot, resource, None), fresh=True, optional=_PURPOSE)
            if not snapshot.has(query):
                return None
            entries += [Entry(resource, each.metadata) for each in snapshot.objects(query)]
        elif discovery.group_failure(name.partition(".")[2]):
            return None
    return list(filter(passage.covers, entries))


def _is_going(snapshot: Snapshot, passage: Passage, entry: Entry) -> bool:
    meta = entry.metadata
    # The garbage collector's deletions leave no mark on an object while they are refused.
    is_collected = passage.verb == "DELETE" and passage.names and meta.owner_references
    is_deleted = meta.deletion_timestamp or is_terminating(snapshot, meta.namespace)
    return bool(passage.uids or is_collected or is_deleted)


def _annotations(snapshot: Snapshot) -> Iterator[Finding]:
    for entry in snapshot.entries:
        meta = entry.metadata
        if meta.deletion_timestamp or SIGNALS.isdisjoint(meta.annotations):
            continue
        names = sorted(SIGNALS.intersection(meta.annotations))
        yield Finding(
            code="annotation-left",
            severity="info",
            object=entry.ref,
            message=f"{entry.ref} still has the annotation {some(names)} from `kdoctor fix`.",
            fix=Fix.routine(ToggleAnnotation(entry.ref, on=False)),
        )


def _backups(snapshot: Snapshot) -> Iterator[Finding]:
    secrets = by_resource(snapshot).get("secrets", ())
    copies = (each for each in secrets if RUN_LABEL in each.metadata.labels)
    by_run = grouped(copies, lambda each: (each.ref.namespace, each.metadata.labels[RUN_LABEL]))
    for (namespace, run_id), those in by_run.items():
        words = "delete", "secrets", "-l", f"{RUN_LABEL}={run_id}"
        yield Finding(
            code="backup-left",
            severity="info",
            object=those[0].ref,
            message=f"Backups of the `kdoctor fix` run {run_id} are still in "
            f"{some(each.ref for each in those)}.",
            fix=Fix.manual(
                "Delete them, if you no longer need to undo that run",
                snapshot.options.command("kubectl", *words, namespace=namespace),
            ),
        )


CHECK = Check(
    name="traces",
    summary="Exemptions, annotations and backups that kdoctor itself has left in the cluster.",
    codes=CODES,
    inputs=(SWEEP, NAMESPACES, *ADMISSION_INPUTS),
    run=run,
)
