"""Admission webhooks, and which requests each one intercepts."""

from dataclasses import dataclass
from typing import Literal

from kdoctor.evidence.namespaces import namespaces_by_name
from kdoctor.evidence.removed_apis import minor_of
from kdoctor.evidence.services import ClientConfig
from kdoctor.model.findings import Blocker
from kdoctor.model.queries import Objects
from kdoctor.model.refs import BUILT_IN_GROUPS, ObjectRef, Resource
from kdoctor.model.shapes import Entry, KubeObject, LabelSelector, Metadata, Shape
from kdoctor.model.snapshot import Snapshot, derived

GROUP = "admissionregistration.k8s.io"
Verb = Literal["CREATE", "UPDATE", "DELETE"]
# No webhook is called for these, so that admission can always be repaired. Each has been exempt
# for as long as it has existed.
_EXEMPT_KINDS = {
    f"{stage}{kind}"
    for stage in ("Mutating", "Validating")
    for kind in ("WebhookConfiguration", "AdmissionPolicy", "AdmissionPolicyBinding")
}
# TokenReview, SelfSubjectReview and the access reviews. Webhooks do intercept them before that.
_REVIEW_GROUPS = ("authentication.k8s.io", "authorization.k8s.io")
_REVIEWS_EXEMPT_SINCE = 37


class Rule(Shape, frozen=True):
    operations: tuple[str, ...] = ()
    api_groups: tuple[str, ...] = ()
    api_versions: tuple[str, ...] = ()
    resources: tuple[str, ...] = ()
    scope: str = "*"

    def covers(self, resource: Resource, versions: tuple[str, ...], subresource: str) -> bool:
        return (
            not (resource.group == GROUP and resource.kind in _EXEMPT_KINDS)
            and self.scope in ("*", "Namespaced" if resource.namespaced else "Cluster")
            and _among(self.api_groups, resource.group)
            and _among(self.api_versions, *versions)
            and any(
                plural in ("*", resource.plural) and sub in ("*", subresource)
                for plural, _, sub in (name.partition("/") for name in self.resources)
            )
        )

    def __str__(self) -> str:
        groups = ",".join(group or "core" for group in self.api_groups)
        return f"{'/'.join(self.operations)} of {','.join(self.resources)} in {groups}"


class MatchCondition(Shape, frozen=True):
    name: str = ""


class Webhook(Shape, frozen=True):
    name: str = ""
    client_config: ClientConfig = ClientConfig()
    rules: tuple[Rule, ...] = ()
    failure_policy: str = "Fail"
    match_policy: str = "Equivalent"
    namespace_selector: LabelSelector = LabelSelector()
    object_selector: LabelSelector = LabelSelector()
    match_conditions: tuple[MatchCondition, ...] = ()
    admission_review_versions: tuple[str, ...] = ()
    side_effects: str = "None"
    timeout_seconds: int = 10

    @property
    def allows_dry_runs(self) -> bool:
        return self.side_effects in ("None", "NoneOnDryRun")

    @property
    def fails_closed(self) -> bool:
        return self.failure_policy != "Ignore"

    @property
    def only_custom_groups(self) -> bool:
        groups = {group for rule in self.rules for group in rule.api_groups}
        return groups.isdisjoint(BUILT_IN_GROUPS | {"*"})

    def covers(self, resource: Resource, verb: Verb | None = None, subresource: str = "") -> bool:
        versions = resource.versions[:1] if self.match_policy == "Exact" else resource.versions
        return any(
            rule.covers(resource, versions, subresource)
            for rule in self.rules
            if verb is None or _among(rule.operations, verb)
        )


class WebhookConfiguration(KubeObject, frozen=True):
    webhooks: tuple[Webhook, ...] = ()


WEBHOOK_CONFIGURATIONS = {
    f"{stage}WebhookConfiguration": Objects(
        f"{stage.lower()}webhookconfigurations.{GROUP}", WebhookConfiguration
    )
    for stage in ("Mutating", "Validating")
}
ADMISSION_INPUTS = tuple(WEBHOOK_CONFIGURATIONS.values())


@dataclass(frozen=True)
class AdmissionWebhook:
    """A webhook, with the configuration that holds it."""

    configuration: ObjectRef
    metadata: Metadata
    webhook: Webhook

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
def hooks(snapshot: Snapshot) -> list[AdmissionWebhook]:
    """In the order in which the server calls them."""
    return [
        AdmissionWebhook(configuration.ref(GROUP, kind), configuration.metadata, webhook)
        for kind, query in WEBHOOK_CONFIGURATIONS.items()
        for configuration in sorted(snapshot.objects(query), key=lambda each: each.name)
        for webhook in configuration.webhooks
    ]


def gatekeepers(
    snapshot: Snapshot, entry: Entry, verb: Verb, subresource: str = ""
) -> list[AdmissionWebhook]:
    """The webhooks that certainly refuse this request if they cannot be answered.

    Those with `matchConditions` are left out: only the server can evaluate them, in a dry run.
    """
    return [
        hook
        for hook in _covering(snapshot, entry.resource, verb, subresource)
        if not hook.webhook.match_conditions and selects(snapshot, hook.webhook, entry)
    ]


def may_be_gated(snapshot: Snapshot, entry: Entry, verb: Verb) -> bool:
    """Whether it takes a dry run to tell if a webhook intercepts this request."""
    return any(
        hook.webhook.match_conditions and selects(snapshot, hook.webhook, entry)
        for hook in _covering(snapshot, entry.resource, verb, "")
    )


def selects(snapshot: Snapshot, webhook: Webhook, entry: Entry) -> bool:
    resource, meta = entry
    if not webhook.object_selector.matches(meta.labels):
        return False
    if resource.name == "namespaces":
        automatic = {"kubernetes.io/metadata.name": meta.name}
        return webhook.namespace_selector.matches(meta.labels | automatic)
    return not resource.namespaced or bool(selects_namespace(snapshot, webhook, meta.namespace))


def selects_namespace(snapshot: Snapshot, webhook: Webhook, name: str | None) -> bool | None:
    """None if that depends on labels which are not known."""
    if namespace := namespaces_by_name(snapshot).get(name):
        return webhook.namespace_selector.matches(namespace.metadata.labels)
    return webhook.namespace_selector == LabelSelector() or None


@derived
def _covering(
    snapshot: Snapshot, resource: Resource, verb: Verb, subresource: str
) -> list[AdmissionWebhook]:
    return [
        hook
        for hook in hooks(snapshot)
        if hook.webhook.fails_closed and hook.webhook.covers(resource, verb, subresource)
        if is_admitted(snapshot, resource)
    ]


def _among(allowed: tuple[str, ...], *wanted: str) -> bool:
    return "*" in allowed or any(each in allowed for each in wanted)
