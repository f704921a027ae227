"""What the controller of an Ingress says about it. One that it drops can keep its address."""

from collections.abc import Iterator
from dataclasses import replace

from kdoctor.checks.controllers.subject.trouble import Follow, Trouble, stating
from kdoctor.facts.admission.matching import AdmissionWebhook, admission_webhooks, may_call
from kdoctor.facts.workloads import grants
from kdoctor.facts.workloads.complaints import complaint_about, complaint_about_its_kind
from kdoctor.facts.workloads.workloads import Workload, pod_sets, selected
from kdoctor.model.cause import Cause, combined
from kdoctor.model.findings import Advice
from kdoctor.model.operations import Write
from kdoctor.model.queries import DryRun, Objects
from kdoctor.model.refs import ObjectRef
from kdoctor.model.refusal import own_words
from kdoctor.model.shapes import KubeObject
from kdoctor.model.snapshot import Snapshot
from kdoctor.model.words import quoted
from kdoctor.resources.services import SERVICES

_PURPOSE = "what the controller of the Ingress says about it"
_IN_DOUBT = "may not be served"
_CLASSES = "ingressclasses.networking.k8s.io"
_INSTALLATION = ("app.kubernetes.io/name", "app.kubernetes.io/instance")


def by_its_controller(
    snapshot: Snapshot, ref: ObjectRef, class_name: str, follow: Follow, unaddressed: Trouble | None
) -> Iterator[Trouble]:
    """The surest first. A log proves no fault, since no controller logs that an error is over."""
    controllers = _controllers(snapshot, class_name)
    refs = [each.ref for each in controllers]
    if not any(each.ready for each in controllers) and (below := follow(refs)):
        yield Trouble(ref, _IN_DOUBT, Cause(f"{ref} {_IN_DOUBT}"), below)
    if rejected := _rejection(snapshot, ref, controllers):
        yield rejected
    named = complaint_about(snapshot, refs, ref, None)
    if not (logged := named or complaint_about_its_kind(snapshot, refs, ref)):
        return
    if unaddressed:
        yield replace(
            unaddressed, cause=combined(unaddressed.cause, replace(logged, is_fault=False))
        )
    summary = "If the Ingress is not served, fix what its controller logs"
    says, cure = f"{ref} looks right, but {logged.says}", Advice(summary, logged.advice[0].command)
    state = "looks right, but its controller logs errors"
    yield Trouble(ref, state, Cause(says, (cure,), evidence=logged.evidence), is_a_hint=True)


def _controllers(snapshot: Snapshot, class_name: str) -> list[Workload]:
    """Those that came with the class. Any other would only say that the Ingress is not its own."""
    classes = snapshot.objects(Objects(_CLASSES, KubeObject, None, class_name, optional=_PURPOSE))
    labels = next((each.metadata.labels for each in classes), {})
    if not all(key in labels for key in _INSTALLATION):
        return []
    return [
        each
        for each in pod_sets(snapshot, None, _PURPOSE)
        if all(each.labels.get(key) == labels[key] for key in _INSTALLATION)
        if any("ingresses" in e.rule.resources for e in grants.own_rights(snapshot, each.identity))
    ]


def _rejection(snapshot: Snapshot, ref: ObjectRef, controllers: list[Workload]) -> Trouble | None:
    """By the controller's own webhook. Others' policies have no bearing on what is served."""
    query = DryRun(Write("merge-patch", ref, {}))
    own = {
        hook.webhook.name
        for hook in (admission_webhooks(snapshot) if controllers else ())
        if may_call(snapshot, hook, query) and _is_served_by(snapshot, hook, controllers)
    }
    trial = snapshot.trial(query) if own else None
    if not (trial and trial.refusal.by == "webhook" and trial.refusal.name in own):
        return None
    said = quoted(own_words(trial.message))
    cure = Advice(
        f"Correct the Ingress, or allow it in the settings of {controllers[0].ref}",
        snapshot.options.kubectl("describe", ref),
    )
    says = stating(ref, _IN_DOUBT, f"its controller rejects it as it is: {said}")
    how = f"the webhook {trial.refusal.name} denies a dry run that changes nothing"
    return Trouble(ref, _IN_DOUBT, Cause(says, (cure,), evidence=(how,)))


def _is_served_by(snapshot: Snapshot, hook: AdmissionWebhook, controllers: list[Workload]) -> bool:
    called = hook.webhook.client_config.service
    return any(
        each in controllers
        for service in snapshot.objects(replace(SERVICES, optional=_PURPOSE))
        if called and service.ref("", "Service").key == called.key
        for each in selected(snapshot, service.metadata.namespace, service.spec.selector, _PURPOSE)
    )
