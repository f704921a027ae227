"""Admission webhooks, and which requests each one intercepts."""

from dataclasses import dataclass
from typing import Literal

from kdoctor.evidence.namespaces import namespaces_by_name
from kdoctor.evidence.services import ClientConfig
from kdoctor.model.findings import Blocker
from kdoctor.model.queries import Objects
from kdoctor.model.refs import BUILT_IN_GROUPS, ObjectRef, Resource
from kdoctor.model.shapes import Entry, KubeObject, LabelSelector, Metadata, Shape
from kdoctor.model.snapshot import Snapshot, derived

GROUP = "admissionregistration.k8s.io"
Verb = Literal["CREATE", "UPDATE", "DELETE"]


class Rule(Shape, frozen=True):
    operations: tuple[str, ...] = ()
    api_groups: tuple[str, ...] = ()
    api_versions: tuple[str, ...] = ()
    resources: tuple[str, ...] = ()
    scope: str = "*"

    def covers(self, resource: Resource, versions: tuple[str, ...], subresource: str) -> bool:
        return (
            self.scope in ("*", "Namespaced" if resource.namespaced else "Cluster")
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

    @property
    def fails_closed(self) -> bool:
        return self.failure_policy != "Ignore"

    @property
    def only_custom_groups(self) -> bool:
        groups = {group for rule in self.rules for group in rule.api_groups}
        return groups.isdisjoint(BUILT_IN_GROUPS | {"*"})

    def covers(self, resource: Resource, verb: Verb | None = None, subresource: str = "") -> bool:
        if resource.group == GROUP and resource.plural.endswith("webhookconfigurations"):
            return False  # exempt, so that a dead webhook can always be removed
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
class Hook:
    """A webhook, with the configuration that holds it."""

    configuration: ObjectRef
    metadata: Metadata
    webhook: Webhook

    @property
    def blocker(self) -> Blocker:
        return Blocker(self.configuration, self.webhook.name)


@derived
def hooks(snapshot: Snapshot) -> list[Hook]:
    return [
        Hook(configuration.ref(GROUP, kind), configuration.metadata, webhook)
        for kind, query in WEBHOOK_CONFIGURATIONS.items()
        for configuration in snapshot.objects(query)
        for webhook in configuration.webhooks
    ]


def gatekeepers(snapshot: Snapshot, entry: Entry, verb: Verb, subresource: str = "") -> list[Hook]:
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
        return webhook.namespace_selector.matches(meta.labels)
    if not resource.namespaced:
        return True
    if namespace := namespaces_by_name(snapshot).get(meta.namespace):
        return webhook.namespace_selector.matches(namespace.metadata.labels)
    return webhook.namespace_selector == LabelSelector()


@derived
def _covering(snapshot: Snapshot, resource: Resource, verb: Verb, subresource: str) -> list[Hook]:
    return [
        hook
        for hook in hooks(snapshot)
        if hook.webhook.fails_closed and hook.webhook.covers(resource, verb, subresource)
    ]


def _among(allowed: tuple[str, ...], *wanted: str) -> bool:
    return "*" in allowed or any(each in allowed for each in wanted)
