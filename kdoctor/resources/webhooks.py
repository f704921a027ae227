"""Mutating and validating webhook configurations."""

from typing import Literal

from kdoctor.model.queries import Objects
from kdoctor.model.refs import BUILT_IN_GROUPS, Resource
from kdoctor.model.shapes import KubeObject, LabelSelector, Shape
from kdoctor.resources.services import ClientConfig

GROUP = "admissionregistration.k8s.io"
Verb = Literal["CREATE", "UPDATE", "DELETE"]
# No webhook is called for these, so that admission can always be repaired. Each has been exempt
# for as long as it has existed.
_EXEMPT_KINDS = {
    f"{stage}{kind}"
    for stage in ("Mutating", "Validating")
    for kind in ("WebhookConfiguration", "AdmissionPolicy", "AdmissionPolicyBinding")
}


class Rule(Shape, frozen=True):
    operations: tuple[str, ...] = ()
    api_groups: tuple[str, ...] = ()
    api_versions: tuple[str, ...] = ()
    resources: tuple[str, ...] = ()
    scope: str = "*"

    def covers(self, resource: Resource, versions: tuple[str, ...], subresource: str) -> bool:
        return (
            _among(self.api_groups, resource.group)
            and not (resource.group == GROUP and resource.kind in _EXEMPT_KINDS)
            and self.scope in ("*", "Namespaced" if resource.namespaced else "Cluster")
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
    def if_dead(self) -> str:
        return f"all that it intercepts {'is refused' if self.fails_closed else 'passes unchecked'}"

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
    stored_as = "WebhookConfiguration"
    webhooks: tuple[Webhook, ...] = ()


WEBHOOK_CONFIGURATIONS = {
    f"{stage}WebhookConfiguration": Objects(
        f"{stage.lower()}webhookconfigurations.{GROUP}", WebhookConfiguration
    )
    for stage in ("Mutating", "Validating")
}
ADMISSION_INPUTS = tuple(WEBHOOK_CONFIGURATIONS.values())


def _among(allowed: tuple[str, ...], *wanted: str) -> bool:
    return not {"*", *wanted}.isdisjoint(allowed)
