"""Admission webhooks, and which requests each one intercepts."""

from dataclasses import dataclass, field

from kdoctor.model.findings import Blocker
from kdoctor.model.operations import Write
from kdoctor.model.queries import DryRun
from kdoctor.model.refs import ObjectRef, Resource, minor_of
from kdoctor.model.shapes import Entry, LabelSelector, Metadata
from kdoctor.model.snapshot import Snapshot, derived
from kdoctor.resources.namespaces import namespaces_by_name
from kdoctor.resources.webhooks import GROUP, WEBHOOK_CONFIGURATIONS, Verb, Webhook

# TokenReview, SelfSubjectReview and the access reviews. Webhooks do intercept them before that.
_REVIEW_GROUPS = ("authentication.k8s.io", "authorization.k8s.io")
_REVIEWS_EXEMPT_SINCE = 37
PROBE_NAME = "kdoctor-dry-run"  # of the objects that kdoctor makes up
_VERBS: dict[str, tuple[Verb, ...]] = {
    "create": ("CREATE",),
    "apply": ("CREATE", "UPDATE"),
    "delete": ("DELETE",),
}


@dataclass(frozen=True)
class AdmissionWebhook:
    """A webhook, with the configuration that holds it."""

    configuration: ObjectRef
    metadata: Metadata = field(hash=False)
    webhook: Webhook = field(hash=False)

    @property
    def blocker(self) -> Blocker:
        return Blocker(self.configuration, self.webhook.name)

    @property
    def mutates(self) -> bool:
        return self.configuration.kind == "MutatingWebhookConfiguration"


def is_admitted(snapshot: Snapshot, resource: Resource) -> bool:
    """False for the reviews, where this version of Kubernetes keeps webhooks away from them."""
    is_review = resource.group in _REVIEW_GROUPS and resource.kind.endswith("Review")
    return not is_review or (minor_of(snapshot.cluster.version) or 0) < _REVIEWS_EXEMPT_SINCE


@derived
def admitted_types(snapshot: Snapshot) -> list[Resource]:
    return [each for each in snapshot.discovery.resources if is_admitted(snapshot, each)]


@derived
def admission_webhooks(snapshot: Snapshot) -> list[AdmissionWebhook]:
    """In the order in which the server calls them."""
    return [
        AdmissionWebhook(configuration.ref(GROUP, kind), configuration.metadata, webhook)
        for kind, query in WEBHOOK_CONFIGURATIONS.items()
        for configuration in sorted(snapshot.objects(query), key=lambda each: each.name)
        for webhook in configuration.webhooks
    ]


def fail_closed_webhooks(
    snapshot: Snapshot, entry: Entry, verb: Verb, subresource: str = ""
) -> list[AdmissionWebhook]:
    """The webhooks that certainly refuse this request if they do not answer.

    Those with `matchConditions` are left out: only the server can evaluate them, in a dry run.
    """
    return [
        hook
        for hook in _covering(snapshot, entry.resource, verb, subresource)
        if not hook.webhook.match_conditions and selects(snapshot, hook.webhook, entry)
    ]


def gates(snapshot: Snapshot, entry: Entry, verb: Verb, subresource: str = "") -> list[Blocker]:
    return [hook.blocker for hook in fail_closed_webhooks(snapshot, entry, verb, subresource)]


def may_be_gated(snapshot: Snapshot, entry: Entry, verb: Verb) -> bool:
    """Whether it takes a dry run to tell if a webhook intercepts this request."""
    return any(
        hook.webhook.match_conditions and selects(snapshot, hook.webhook, entry)
        for hook in _covering(snapshot, entry.resource, verb, "")
    )


def may_call(snapshot: Snapshot, hook: AdmissionWebhook, query: DryRun) -> bool:
    """By its rules, and by its selectors as far as the labels are known."""
    change, target, webhook = query.change, query.change.target, hook.webhook
    resource = snapshot.discovery.of(target)
    request, subresource = change.request
    verbs = _VERBS.get(request, ("UPDATE",))
    if isinstance(change, Write) and request == "create" and target.name == PROBE_NAME:
        labels = change.body["metadata"].get("labels") or {}
        if not webhook.object_selector.matches(labels):
            return False
    return (
        resource is not None
        and any(webhook.covers(resource, verb, subresource) for verb in verbs)
        and selects_namespace(snapshot, webhook, target.namespace) is not False
    )


def selects(snapshot: Snapshot, webhook: Webhook, entry: Entry) -> bool:
    resource, meta = entry
    if not webhook.object_selector.matches(meta.labels):
        return False
    if resource.name == "namespaces":
        return selects_labelled_namespace(webhook, meta.name, meta.labels)
    return not resource.namespaced or bool(selects_namespace(snapshot, webhook, meta.namespace))


def selects_namespace(snapshot: Snapshot, webhook: Webhook, name: str | None) -> bool | None:
    """None if that depends on labels which are not known."""
    if namespace := namespaces_by_name(snapshot).get(name):
        return webhook.namespace_selector.matches(namespace.metadata.labels)
    return webhook.namespace_selector == LabelSelector() or None


def selects_labelled_namespace(webhook: Webhook, name: str, labels: dict[str, str]) -> bool:
    """For one that may not exist yet, and so lacks the label that the server adds."""
    return webhook.namespace_selector.matches(labels | {"kubernetes.io/metadata.name": name})


@derived
def _covering(snapshot: Snapshot, kind: Resource, verb: Verb, part: str) -> list[AdmissionWebhook]:
    hooks = admission_webhooks(snapshot) if is_admitted(snapshot, kind) else ()
    return [h for h in hooks if h.webhook.fails_closed and h.webhook.covers(kind, verb, part)]
