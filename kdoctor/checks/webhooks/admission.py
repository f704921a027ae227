"""Admission webhooks that do not answer."""

import json
from collections.abc import Iterator
from dataclasses import replace

from msgspec import structs

from kdoctor.checks.webhooks.probes import (
    FailedCall,
    failed_calls,
    is_empty_probe_object,
    is_proven,
    probes,
)
from kdoctor.checks.webhooks.recorded import Recorded, recorded_fault
from kdoctor.checks.webhooks.untested import untested
from kdoctor.facts.admission.backends import (
    Backend,
    agents_locked_out,
    backend_cause,
    failed_call,
    inputs_locked_out,
    locked_in,
    problem_and_cause,
    webhook_fault,
)
from kdoctor.facts.admission.matching import (
    AdmissionWebhook,
    admission_webhooks,
    admitted_types,
    selects_namespace,
)
from kdoctor.facts.admission.refusals import unanswered
from kdoctor.facts.admission.returning_services import signs_of_return
from kdoctor.facts.installations.owners import may_be_reverted_by
from kdoctor.model.check import Code
from kdoctor.model.findings import Advice, Blocker, Finding, Fix, Harm, Result
from kdoctor.model.refs import Resource
from kdoctor.model.snapshot import Snapshot, all_of, for_each
from kdoctor.model.words import some
from kdoctor.operations import RemoveWebhook
from kdoctor.resources.namespaces import NAMESPACES, namespaces_by_name
from kdoctor.resources.sweep import content_of

CODES = {
    "webhook-service-gone": Code(
        "The webhook's Service does not exist. If it fails closed, every request that it "
        "intercepts is refused, the removal of finalizers included.",
        "Remove the webhook from its configuration, or reinstall what served it.",
    ),
    "webhook-service-moved": Code(
        "The webhook's Service is gone, but one with a similar name exists.",
        "Point clientConfig.service at the new Service, or remove the webhook.",
    ),
    "webhook-backend-down": Code(
        "The webhook's Service has no ready endpoint.",
        "Get the workload behind the Service running again.",
    ),
    "webhook-wrong-port": Code(
        "The Service does not offer the port that the webhook names.",
        "Make clientConfig.service.port and the Service agree.",
    ),
    "webhook-bad-certificate": Code(
        "The webhook's caBundle is unusable, or the API server rejects the backend's certificate.",
        "Renew the backend's certificate, or put its CA certificate in clientConfig.caBundle.",
    ),
    "webhook-unreachable": Code(
        "The API server's call to the webhook times out or returns an error. The evidence is a "
        "dry run, or else Events, conditions or the server's metrics.",
        "Read the backend's logs, and check firewalls and network policies on the way to it.",
    ),
    "webhook-suspected": Code(
        "A dry run times out, or a webhook returns an invalid answer or patch. The API server "
        "does not say which webhook it was. `failurePolicy: Ignore` does not prevent this.",
        "Find the webhook at fault in the logs of the API server and of the webhooks' backends.",
    ),
}
_BY_STATE = {
    "gone": "webhook-service-gone",
    "moved": "webhook-service-moved",
    "down": "webhook-backend-down",
    "wrong-port": "webhook-wrong-port",
    "bad-certificate": "webhook-bad-certificate",
    "unreachable": "webhook-unreachable",
}


def run(snapshot: Snapshot) -> Iterator[Result]:
    for_each(lambda hook: probes(snapshot, hook), admission_webhooks(snapshot))
    calls = failed_calls(snapshot)
    named = {call.candidates[0].blocker: call for call in calls if _is_conclusive(call)}
    hooks = admission_webhooks(snapshot)
    faults = [(h, fault) for h in hooks if (fault := _fault(snapshot, h, named.get(h.blocker)))]
    yield from for_each(lambda each: _finding(snapshot, *each), faults)
    reported = {hook.blocker for hook, _ in faults}
    explained = {hook.blocker for hook, _ in faults if hook.webhook.fails_closed}
    for call in calls:
        blockers = {hook.blocker for hook in call.candidates}
        if not blockers and (call.trial.overran or call.trial.has_bad_patch):
            yield unanswered(snapshot, call.query)
        elif blockers and explained.isdisjoint(blockers):
            yield _suspicion(snapshot, call, reported)
            explained |= blockers
            reported |= blockers
    rest = (h for h in hooks if h.blocker not in reported and _intercepted_types(snapshot, h))
    yield from all_of(_by_records(snapshot, hook) for hook in rest)


def _by_records(snapshot: Snapshot, hook: AdmissionWebhook) -> Iterator[Result]:
    """A dry run that got through outranks whatever was recorded."""
    is_open = hook.webhook.fails_closed and not is_proven(snapshot, hook)
    recorded = recorded_fault(snapshot, hook) if is_open else None
    if isinstance(recorded, Recorded):
        finding = _finding(snapshot, hook, recorded.fault)
        yield finding if recorded.is_current else _undated(snapshot, hook, finding)
    else:
        yield from [recorded] if recorded else untested(snapshot, hook)


def _undated(snapshot: Snapshot, hook: AdmissionWebhook, finding: Finding) -> Finding:
    says = "has failed every call by this API server"
    again = "Have someone who may create pods run this, which tests the webhook"
    return structs.replace(
        finding,
        severity="warning",
        message=f"The webhook {hook.webhook.name} in {hook.configuration} {says}.",
        brief=f"Pods may be refused: the webhook {hook.webhook.name} {says}",
        advice=(
            Advice(again, snapshot.options.command("kdoctor", "check", "webhooks")),
            *finding.advice,
        ),
    )


def _harm(snapshot: Snapshot, hook: AdmissionWebhook) -> Harm:
    """Of a webhook that refuses all that it intercepts."""
    webhook, named = hook.webhook, snapshot.discovery.named
    # A selector that asks for a label takes only what has opted in.
    terms = webhook.object_selector.match_expressions
    if webhook.object_selector.match_labels or any(e.operator in ("In", "Exists") for e in terms):
        return "component"
    if (pods := named("pods")) and webhook.covers(pods, "CREATE"):
        return "pods"
    if (namespaces := named("namespaces")) and webhook.covers(namespaces, "DELETE"):
        return "namespaces"
    return "component"


def _is_conclusive(call: FailedCall) -> bool:
    """One webhook alone cannot take so long that the server runs out of time."""
    alone = len(call.candidates) == 1
    return alone and call.candidates[0].webhook.fails_closed and not call.trial.overran


def _fault(snapshot: Snapshot, hook: AdmissionWebhook, call: FailedCall | None) -> Backend | None:
    if (fault := webhook_fault(snapshot, hook.webhook.client_config)) or call is None:
        return fault
    fault, evidence = failed_call(call.trial.refusal), [f"a dry run gives: {call.trial.message}"]
    if fault.state == "unreachable" and is_empty_probe_object(snapshot, call.query):
        evidence.append(f"that dry run creates an empty {call.query.change.target.kind}")
    return replace(fault, evidence=tuple(evidence))


def _suspicion(snapshot: Snapshot, call: FailedCall, reported: set[Blocker]) -> Finding:
    first = min(call.candidates, key=lambda hook: hook.blocker in reported)
    names = [hook.webhook.name for hook in call.candidates]
    who = f"The webhook {names[0]}" if len(names) == 1 else f"One of the webhooks {some(names)}"
    does = "makes requests time out" if call.trial.overran else "makes requests fail"
    return Finding(
        code="webhook-suspected",
        severity="error",
        object=first.configuration,
        harm=_harm(snapshot, first),
        part=None if first.blocker in reported else first.webhook.name,
        reaches_namespace=any(_intercepts_in_namespace(snapshot, hook) for hook in call.candidates),
        message=f"{who} {does}.",
        evidence=(
            f"a dry run on {call.query.change.target} gives: {call.trial.message}",
            *(
                f"{hook.webhook.name} in {hook.configuration} has failurePolicy "
                f"{hook.webhook.failure_policy} and timeoutSeconds {hook.webhook.timeout_seconds}"
                for hook in call.candidates
            ),
        ),
        details={"webhooks": names},
        fix=CODES["webhook-suspected"].fix,
    )


def _finding(snapshot: Snapshot, hook: AdmissionWebhook, fault: Backend) -> Finding:
    webhook, code = hook.webhook, _BY_STATE[fault.state]
    service = str(webhook.client_config.service or "") or None
    blocks = webhook.fails_closed and _has_something_to_block(snapshot, hook)
    effect = (
        "refuses all that it intercepts"
        if blocks
        else "will refuse any future request that matches its rules"
    )
    objections = tuple(_objections(snapshot, hook, fault))
    cause = backend_cause(
        snapshot, fault, webhook.client_config.service, hook.configuration, CODES[code].cure
    )
    advice = () if fault.state == "gone" else cause.advice
    if fault.state == "down" and locked_in(snapshot, hook):
        circle = "It intercepts its own pods, so none can be created"
        advice = (_way_out(snapshot, hook, circle), *advice)
    elif fault.state == "down" and (inputs := inputs_locked_out(snapshot, hook, fault)):
        circle = f"It intercepts {some(inputs)}, which its backend needs, so that cannot be created"
        advice = (_way_out(snapshot, hook, circle), *advice)
    elif fault.state == "down" and (agents := agents_locked_out(snapshot, hook)):
        needed = f"it refuses the pods of {some(each.ref for each in agents)}"
        cause = replace(cause, says=f"its backend needs a ready node, while {needed}")
        circle = "Nodes need those pods to get ready, so this does not end by itself"
        advice = (_way_out(snapshot, hook, circle),)
    harm = _harm(snapshot, hook) if blocks else "objects"
    why = cause.says or fault.problem
    brief = f"Pods cannot be created: the webhook {webhook.name} fails, since {why}"
    last_one = "A configuration is deleted along with its last webhook."
    return Finding(
        code=code,
        severity="error" if blocks else "warning",
        object=hook.configuration,
        part=webhook.name,
        harm=harm,
        brief=brief if harm == "pods" else "",
        advice=advice,
        reaches_namespace=blocks and _intercepts_in_namespace(snapshot, hook),
        message=f"The webhook {webhook.name} in {hook.configuration} "
        f"{effect if webhook.fails_closed else 'is skipped'}: "
        f"{problem_and_cause(fault.problem, cause)}.",
        evidence=(
            *cause.evidence,
            f"failurePolicy {webhook.failure_policy} on {some(webhook.rules) or 'nothing'}",
        ),
        details={
            "webhook": webhook.name,
            "service": service,
            "failurePolicy": webhook.failure_policy,
            **cause.details,
        },
        fix=Fix(
            safety="risky" if objections else "routine",
            operation=RemoveWebhook(hook.configuration, webhook.name, service),
            notes=(*objections, last_one, *may_be_reverted_by(hook.metadata)),
        ),
    )


def _way_out(snapshot: Snapshot, hook: AdmissionWebhook, circle: str) -> Advice:
    patch = json.dumps({"webhooks": [{"name": hook.webhook.name, "failurePolicy": "Ignore"}]})
    return Advice(
        f"{circle}. Set failurePolicy to Ignore until its backend is ready, "
        "and then set failurePolicy back to Fail",
        snapshot.options.kubectl("patch", hook.configuration, "-p", patch),
    )


def _objections(snapshot: Snapshot, hook: AdmissionWebhook, fault: Backend) -> Iterator[str]:
    """What keeps its removal from being routine."""
    webhook, service = hook.webhook, hook.webhook.client_config.service
    if service and fault.state == "gone":
        groups = [group for rule in webhook.rules for group in rule.api_groups]
        yield from signs_of_return(snapshot, service, hook.metadata, groups)
    else:
        yield (
            "Its backend may only need a repair. Without the webhook, its checks and changes stop."
        )
    if webhook.fails_closed and not webhook.only_custom_groups:
        yield "It may be a security control. Without it, requests that it would deny are allowed."


def _intercepts_in_namespace(snapshot: Snapshot, hook: AdmissionWebhook) -> bool:
    """Whether it refuses built-in kinds in `-n`, or a custom kind that is in use there."""
    namespace = namespaces_by_name(snapshot).get(snapshot.options.namespace)
    if not namespace or not selects_namespace(snapshot, hook.webhook, namespace.name):
        return False
    built_in = (each for each in admitted_types(snapshot) if each.built_in and each.namespaced)
    in_use = {entry.resource for entry in content_of(snapshot, namespace.name)}
    return any(map(hook.webhook.covers, (*built_in, *in_use)))


def _has_something_to_block(snapshot: Snapshot, hook: AdmissionWebhook) -> bool:
    """False only if its types are not served, or its selector matches no namespace."""
    some_namespace = not snapshot.has(NAMESPACES) or any(
        selects_namespace(snapshot, hook.webhook, name) for name in namespaces_by_name(snapshot)
    )
    return any(some_namespace or not each.namespaced for each in _intercepted_types(snapshot, hook))


def _intercepted_types(snapshot: Snapshot, hook: AdmissionWebhook) -> list[Resource]:
    return [
        resource
        for rule in hook.webhook.rules
        for subresource in {name.partition("/")[2] for name in rule.resources}
        for resource in admitted_types(snapshot)
        if rule.covers(resource, resource.versions, subresource)
    ]
