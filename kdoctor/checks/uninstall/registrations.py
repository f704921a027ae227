"""The APIServices and webhooks whose backend a removal takes, and who writes them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from kdoctor.facts.admission.matching import AdmissionWebhook, admission_webhooks
from kdoctor.facts.admission.registrations import Registration, registrations
from kdoctor.facts.deletion.simulation import Removal
from kdoctor.facts.installations import field_managers
from kdoctor.facts.objects.names import stems_of
from kdoctor.facts.workloads import grants
from kdoctor.facts.workloads.workloads import Workload, pod_sets, selected
from kdoctor.model.refs import ObjectRef
from kdoctor.model.shapes import Metadata
from kdoctor.model.snapshot import Snapshot
from kdoctor.model.words import some
from kdoctor.resources.pod_sets import POD_SETS
from kdoctor.resources.services import SERVICES

_PURPOSE = "which Services would lose their pods"
_CREATING = frozenset(["*", "create"])


@dataclass(frozen=True)
class Unserved:
    """A registration, or one webhook of it, that nothing would answer."""

    object: ObjectRef
    metadata: Metadata
    part: str
    blocks: bool
    message: str
    details: dict[str, str]


def unserved(snapshot: Snapshot, removal: Removal) -> list[Unserved]:
    """Also those that the removal takes itself."""
    found = []
    for each in registrations(snapshot):
        if removal.takes(each.service.object):
            lost = f"its Service {each.service}"
        else:
            lost = _lost_backend(snapshot, removal, each)
        if lost:
            says = f"{each} would outlive {lost}; then {each.effect}."
            found.append(
                Unserved(each.object, each.metadata, each.part, each.blocks, says, each.details)
            )
    return [*found, *_at_a_url(snapshot, removal)]


def going_workloads(snapshot: Snapshot, removal: Removal) -> list[Workload]:
    if not removal.takes_a_workload:
        return []
    return [each for each in pod_sets(snapshot, None, _PURPOSE) if removal.takes(each.ref)]


def writers(snapshot: Snapshot, removal: Removal, registration: Unserved) -> list[Workload]:
    """The workloads that go, and that may create it again until they have stopped."""
    ref, going = registration.object, going_workloads(snapshot, removal)
    if ref.is_crd:
        return []
    if entitled := [each for each in going if _may_create(snapshot, each, ref)]:
        return entitled
    # Its rights may come from elsewhere than RBAC. Others only add a CA to what a tool installed.
    is_self_made = not removal.is_own(ref.key) and _controllers_in(registration.metadata)
    home = registration.details.get("service", "").partition("/")[0]
    return [each for each in going if is_self_made and each.ref.namespace == home]


def _controllers_in(meta: Metadata) -> list[str]:
    managers = (each.manager for each in meta.managed_fields if not each.subresource)
    return [each for each in managers if not field_managers.is_tool(each)]


def _may_create(snapshot: Snapshot, workload: Workload, ref: ObjectRef) -> bool:
    resource = snapshot.discovery.of_kind(ref.group, ref.kind)
    rights = grants.of_account(snapshot, workload.ref.namespace, workload.account, _CREATING)
    return any(resource and not each.namespace and each.allows(resource, "") for each in rights)


def _lost_backend(snapshot: Snapshot, removal: Removal, registration: Registration) -> str:
    ref = registration.service
    if not any(key[:2] in POD_SETS and key[2] == ref.namespace for key in removal.doomed):
        return ""
    services = filter(ref.is_, snapshot.objects(replace(SERVICES, optional=_PURPOSE)))
    selector = next((each.spec.selector for each in services), None)
    behind = [each.ref for each in selected(snapshot, ref.namespace, selector, _PURPOSE)]
    return f"its backend {some(behind)}" if behind and all(map(removal.takes, behind)) else ""


def _at_a_url(snapshot: Snapshot, removal: Removal) -> Iterator[Unserved]:
    """A URL names no backend, so such a webhook is matched to the controller that wrote it."""
    for hook in admission_webhooks(snapshot):
        if hook.webhook.client_config.service or not _controllers_in(hook.metadata):
            continue
        going = going_workloads(snapshot, removal)
        if authors := [each.ref for each in going if _wrote(snapshot, each, hook)]:
            ref, name, blocks = hook.configuration, hook.webhook.name, hook.webhook.fails_closed
            lost = f"{some(authors)}, which wrote it"
            says = f"The {name} webhook of {ref} would outlive {lost}; then {hook.webhook.if_dead}."
            yield Unserved(ref, hook.metadata, name, blocks, says, {"webhook": name})


def _wrote(snapshot: Snapshot, workload: Workload, hook: AdmissionWebhook) -> bool:
    if not _may_create(snapshot, workload, hook.configuration):
        return False
    managers = _controllers_in(hook.metadata)
    if named := stems_of(filter(field_managers.names_a_product, managers)):
        return not named.isdisjoint(workload.own_names)
    rights = grants.of_account(snapshot, workload.ref.namespace, workload.account)
    own = {group for each in rights for group in each.rule.api_groups}
    guarded = {group for rule in hook.webhook.rules for group in rule.api_groups}
    return hook.webhook.only_custom_groups and bool(guarded) and guarded <= own
