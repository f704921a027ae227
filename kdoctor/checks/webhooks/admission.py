"""Admission webhooks that cannot be answered."""

from collections.abc import Iterator

from kdoctor.evidence.admission import Hook, hooks
from kdoctor.evidence.backends import Backend, backend_inputs, blames_certificate, webhook_fault
from kdoctor.evidence.gitops import comeback_notes
from kdoctor.evidence.namespaces import NAMESPACES, namespaces_by_name
from kdoctor.evidence.sweep import content_of
from kdoctor.evidence.webhook_probes import failed_call, is_unproven, probe_queries
from kdoctor.model.check import Code
from kdoctor.model.findings import Finding, Fix, Untested
from kdoctor.model.operations import RemoveWebhook
from kdoctor.model.queries import Query, Trial
from kdoctor.model.snapshot import Snapshot
from kdoctor.model.words import some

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
        "Renew the backend's certificate, or put its authority in clientConfig.caBundle.",
    ),
    "webhook-unreachable": Code(
        "A dry run shows that the API server gets no good answer from the webhook.",
        "Read the backend's logs, and check firewalls and network policies on the way to it.",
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


def follow_up(snapshot: Snapshot) -> Iterator[Query]:
    for hook in hooks(snapshot):
        config = hook.webhook.client_config
        needed = list(backend_inputs(snapshot, config.service))
        yield from needed
        # The failure of a webhook that fails open does not show in a dry run.
        if (
            hook.webhook.fails_closed
            and snapshot.asked(*needed)
            and not webhook_fault(snapshot, config)
        ):
            yield from probe_queries(snapshot, hook)


def run(snapshot: Snapshot) -> Iterator[Finding | Untested]:
    for hook in hooks(snapshot):
        fault = webhook_fault(snapshot, hook.webhook.client_config)
        if not fault and (trial := failed_call(snapshot, hook)):
            fault = _seen(trial)
        if fault:
            yield _finding(snapshot, hook, fault)
        elif (
            hook.webhook.fails_closed
            and is_unproven(snapshot, hook)
            and _has_something_to_block(snapshot, hook)
        ):
            message = f"no dry run is known to have reached the webhook {hook.webhook.name}"
            yield Untested(hook.configuration, "untested", message)


def _seen(trial: Trial) -> Backend:
    evidence = (f"a dry run gives: {trial.message}",)
    if blames_certificate(trial.message):
        return Backend("bad-certificate", "its certificate is not accepted", evidence)
    return Backend("unreachable", "the API server gets no good answer from it", evidence)


def _finding(snapshot: Snapshot, hook: Hook, fault: Backend) -> Finding:
    webhook, code = hook.webhook, _BY_STATE[fault.state]
    service = str(webhook.client_config.service or "") or None
    blocks = webhook.fails_closed and _has_something_to_block(snapshot, hook)
    effect = (
        "refuses all that it intercepts" if blocks else "will refuse what it comes to intercept"
    )
    guards = webhook.fails_closed and not webhook.only_custom_groups
    notes = [] if fault.state == "gone" else [f"The better cure: {CODES[code].cure}"]
    if guards:
        notes.append("It may be a security control: what it would deny will be let through.")
    notes.append("A configuration is deleted along with its last webhook.")
    return Finding(
        code=code,
        severity="error" if blocks else "warning",
        object=hook.configuration,
        part=webhook.name,
        reaches_namespace=blocks and _intercepts_in_namespace(snapshot, hook),
        message=f"The webhook {webhook.name} in {hook.configuration} "
        f"{effect if webhook.fails_closed else 'is passed over'}: {fault.problem}.",
        evidence=(
            *fault.evidence,
            f"failurePolicy {webhook.failure_policy} on {some(webhook.rules) or 'nothing'}",
        ),
        details={
            "webhook": webhook.name,
            "service": service,
            "failurePolicy": webhook.failure_policy,
        },
        fix=Fix(
            safety="routine" if fault.state == "gone" and not guards else "risky",
            summary="Remove the webhook from its configuration",
            operation=RemoveWebhook(hook.configuration, webhook.name, service),
            reversible=True,
            notes=(*notes, *comeback_notes(hook.metadata)),
        ),
    )


def _intercepts_in_namespace(snapshot: Snapshot, hook: Hook) -> bool:
    """Whether it refuses built-in kinds in `-n`, or a custom kind that is in use there."""
    namespace = namespaces_by_name(snapshot).get(snapshot.options.namespace)
    if not namespace or not hook.webhook.namespace_selector.matches(namespace.metadata.labels):
        return False
    built_in = (each for each in snapshot.discovery.resources if each.built_in and each.namespaced)
    in_use = {entry.resource for entry in content_of(snapshot, namespace.name)}
    return any(map(hook.webhook.covers, (*built_in, *in_use)))


def _has_something_to_block(snapshot: Snapshot, hook: Hook) -> bool:
    """False only if its types are not served, or its selector matches no namespace."""
    selector = hook.webhook.namespace_selector
    some_namespace = not snapshot.has(NAMESPACES) or any(
        selector.matches(namespace.metadata.labels) for namespace in snapshot.objects(NAMESPACES)
    )
    return any(
        some_namespace or not resource.namespaced
        for rule in hook.webhook.rules
        for subresource in {name.partition("/")[2] for name in rule.resources}
        for resource in snapshot.discovery.resources
        if rule.covers(resource, resource.versions, subresource)
    )
