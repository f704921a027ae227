"""Webhooks that must admit their own pods."""

import json

from kdoctor.facts.admission.matching import AdmissionWebhook, fail_closed_webhooks
from kdoctor.facts.workloads.workloads import Workload, selected
from kdoctor.model.findings import Advice
from kdoctor.model.shapes import Entry, Metadata
from kdoctor.model.snapshot import Snapshot
from kdoctor.resources.services import services_by_key


def locked_in(snapshot: Snapshot, hook: AdmissionWebhook) -> list[Workload]:
    """The workloads behind it, if none of them can start a pod while it is down."""
    pods, ref = snapshot.discovery.named("pods"), hook.webhook.client_config.service
    if not (pods and ref and hook.webhook.fails_closed and hook.webhook.covers(pods, "CREATE")):
        return []
    service = services_by_key(snapshot).get(ref.key)
    behind = selected(snapshot, ref.namespace, service.spec.selector if service else None)
    new = (Entry(pods, Metadata(namespace=ref.namespace, labels=each.labels)) for each in behind)
    return behind * all(hook in fail_closed_webhooks(snapshot, pod, "CREATE") for pod in new)


def way_out(snapshot: Snapshot, hook: AdmissionWebhook) -> Advice:
    patch = json.dumps({"webhooks": [{"name": hook.webhook.name, "failurePolicy": "Ignore"}]})
    return Advice(
        "It intercepts its own pods, so none can be created. Set failurePolicy to Ignore until "
        "its backend "
        "is ready, and then set failurePolicy back to Fail",
        snapshot.options.kubectl("patch", hook.configuration, "-p", patch),
    )
