"""Conversion webhooks that do not answer. Each one hides a whole type."""

import json
from collections.abc import Iterator
from dataclasses import replace

from kdoctor.facts.admission.backends import (
    Backend,
    backend_cause,
    failed_call,
    problem_and_cause,
    webhook_fault,
)
from kdoctor.facts.deletion.foreground import stalls_on_converters
from kdoctor.facts.installations.owners import may_be_reverted_by
from kdoctor.model.cause import Cause, logs_command
from kdoctor.model.check import Code
from kdoctor.model.findings import Advice, Finding
from kdoctor.model.queries import Answer, Objects, Probe
from kdoctor.model.refs import ObjectRef
from kdoctor.model.refusal import DryRunResult, Refusal, own_words
from kdoctor.model.shapes import KubeObject
from kdoctor.model.snapshot import Snapshot, all_of, where
from kdoctor.model.words import quoted, some
from kdoctor.resources.crds import CONVERSION, CRDS, Crd, end_of_conversion, resource_of
from kdoctor.resources.sweep import listing

CODES = {
    "conversion-webhook-dead": Code(
        "The CRD's conversion webhook does not answer, or fails on an object. Objects stored in "
        "another version than the one asked for cannot be listed, which stalls the deletion of "
        "namespaces and, before Kubernetes 1.32, garbage collection.",
        "Correct the object, or bring the webhook back until every object is migrated. Setting the "
        "strategy to None is the last resort: it drops the fields that differ between versions.",
    ),
}
_MOST_PROBES = 250
_PURPOSE = "which object a conversion webhook fails on"


def run(snapshot: Snapshot) -> Iterator[Finding]:
    converted = (crd for crd in snapshot.objects(CRDS) if crd.converts_by_webhook)
    yield from all_of(_dead_converter(snapshot, crd) for crd in converted if crd.established)


def _dead_converter(snapshot: Snapshot, crd: Crd) -> Iterator[Finding]:
    config = crd.spec.conversion.webhook.client_config
    fault = webhook_fault(snapshot, config)
    version, failure, refusal = _failure(snapshot, crd, probe=fault is None)
    if not (fault or failure):
        return
    if fault or refusal.has("no-answer"):
        cause = _silence(snapshot, crd, fault or failed_call(refusal))
    else:
        cause = _refused_objects(snapshot, crd, version, failure)
    evidence = cause.evidence
    if crd.needs_conversion and stalls_on_converters(snapshot):
        evidence += ("this stalls all garbage collection once kube-controller-manager restarts",)
    yield Finding(
        code="conversion-webhook-dead",
        severity="error" if crd.needs_conversion or failure else "warning",
        object=crd.object,
        part=CONVERSION,
        harm="namespaces" if failure and crd.spec.scope == "Namespaced" else "component",
        reaches_namespace=bool(failure) and crd.spec.scope == "Namespaced",
        message=f"The conversion webhook of {crd.object} {cause.says}.",
        evidence=(
            *evidence,
            f"objects may be stored as {', '.join(crd.status.stored_versions)}",
            *([f"listing them gives: {failure}"] if failure else []),
        ),
        details={"service": str(config.service or "") or None, "cause": cause.says},
        fix=cause.manual_fix(*_notes(crd, bool(fault and fault.state == "gone"))),
    )


def _silence(snapshot: Snapshot, crd: Crd, fault: Backend) -> Cause:
    cure = "Bring the webhook back, if only until every object is migrated"
    service = crd.spec.conversion.webhook.client_config.service
    cause = backend_cause(snapshot, fault, service, crd.object, cure)
    if fault.state == "gone" and crd.status.stored_versions == (crd.storage_version,):
        cause = replace(cause, advice=(_without_it(snapshot, crd),))
    if moved := fault.moved_to:
        says = f"there is {moved}"
        cause = replace(cause, says=says, advice=(_pointing_at(snapshot, crd, moved),))
    return replace(cause, says=f"does not answer: {problem_and_cause(fault.problem, cause)}")


def _pointing_at(snapshot: Snapshot, crd: Crd, moved: ObjectRef) -> Advice:
    config = {"clientConfig": {"service": {"namespace": moved.namespace, "name": moved.name}}}
    patch = json.dumps({"spec": {"conversion": {"webhook": config}}}, separators=(",", ":"))
    return Advice(
        f"If {moved} is this webhook, point the CRD at it",
        snapshot.options.kubectl("patch", crd.object, "--type=merge", "-p", patch),
    )


def _without_it(snapshot: Snapshot, crd: Crd) -> Advice:
    summary = (
        f"Bring the webhook back or, if it has gone for good, serve only {crd.storage_version}. "
        "Every object is stored in that version, so none loses a field, but clients and manifests "
        "must then use it"
    )
    patch = json.dumps(end_of_conversion(crd), separators=(",", ":"))
    return Advice(
        summary, snapshot.options.kubectl("patch", crd.object, "--type=json", "-p", patch)
    )


def _notes(crd: Crd, is_gone: bool) -> tuple[str, ...]:
    owners = (f"{each.kind} {each.name}" for each in crd.metadata.owner_references)
    reverted = [f"{each} owns the CRD and reverts edits to it; change it there." for each in owners]
    last_resort = (
        "Setting the strategy to None is the last resort: it drops, for good, the fields that "
        "differ between versions."
    )
    is_mixed = crd.status.stored_versions != (crd.storage_version,)
    loss = (last_resort,) if is_mixed or not is_gone else ()
    return *loss, *(reverted[:1] or may_be_reverted_by(crd.metadata))


def _refused_objects(snapshot: Snapshot, crd: Crd, version: str, failure: str) -> Cause:
    """The webhook is alive, and fails on some objects."""
    reason = quoted(own_words(failure))
    service = crd.spec.conversion.webhook.client_config.service
    logs = logs_command(snapshot, service.object) if service else None
    readable, refs = _objects_at_another_version(snapshot, crd, version)
    bad = _failing(snapshot, crd, version, refs)
    if not bad or 1 < len(bad) == len(refs):
        advice = Advice("Find the object in its logs", logs)
        return Cause(f"is alive, but fails with {reason}", (advice,))
    typed = f"{crd.spec.names.plural}.{readable}.{crd.spec.group}/{bad[0].name}"
    edit = snapshot.options.command("kubectl", "edit", typed, namespace=bad[0].namespace)
    advice = Advice(f"Correct it as {readable}, which can still be read", edit)
    if readable != crd.storage_version:  # an edit or a deletion would first convert it as it is
        stored = [
            {"op": "replace", "path": f"/spec/versions/{n}/storage", "value": each.name == readable}
            for n, each in enumerate(crd.spec.versions)
        ]
        patch = snapshot.options.kubectl(
            "patch", crd.object, "--type=json", "-p", json.dumps(stored)
        )
        advice = Advice(
            f"Make {readable} the storage version for now, so that `{edit}` can correct it", patch
        )
    return Cause(f"is alive, but fails on {some(bad)} with {reason}", (advice,))


def _objects_at_another_version(
    snapshot: Snapshot, crd: Crd, failing: str
) -> tuple[str, list[ObjectRef]]:
    """An object needs no conversion at the version in which it is stored."""
    for version in (each for each in crd.served_versions if each != failing):
        query = replace(_stored(snapshot, crd), version=version, optional=_PURPOSE)
        if snapshot.has(query):
            return version, [
                each.ref(crd.spec.group, crd.spec.names.kind) for each in snapshot.objects(query)
            ]
    return "", []


def _failing(snapshot: Snapshot, crd: Crd, version: str, refs: list[ObjectRef]) -> list[ObjectRef]:
    def fails(place: tuple[str | None, str | None]) -> bool:
        probe = Probe(f"{crd.spec.group}/{version}", crd.spec.names.plural, *place)
        return snapshot.trial(probe).refusal.by == "converter"

    if len(refs) > _MOST_PROBES:
        homes = list(dict.fromkeys((ref.namespace, None) for ref in refs))[:_MOST_PROBES]
        bad_homes = set(where(fails, homes))
        refs = [ref for ref in refs if (ref.namespace, None) in bad_homes][:_MOST_PROBES]
    return where(lambda ref: fails((ref.namespace, ref.name)), refs)


def _stored(snapshot: Snapshot, crd: Crd) -> Objects[KubeObject]:
    return listing(snapshot, resource_of(crd), snapshot.options.namespace)


def _failure(snapshot: Snapshot, crd: Crd, probe: bool) -> tuple[str, str, Refusal]:
    """A version at which the objects cannot be listed, and what the server says of the webhook."""
    if not crd.served_versions:
        return "", "", Refusal()
    stored, others = _stored(snapshot, crd), crd.served_versions[1:] if probe else ()
    probes = [Probe(f"{crd.spec.group}/{version}", crd.spec.names.plural) for version in others]
    snapshot.need(stored, *probes)
    answers: list[Answer | DryRunResult] = [snapshot.answer(stored), *map(snapshot.trial, probes)]
    for version, said in zip(crd.served_versions, answers, strict=False):
        if said.refusal and said.refusal.by == "converter":
            return version, said.message, said.refusal
    return "", "", Refusal()
