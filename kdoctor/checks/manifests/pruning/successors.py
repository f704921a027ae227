"""Whether a new workload takes the place of one that the upgrade deletes."""

from dataclasses import replace

from msgspec import structs

from kdoctor.checks.manifests.input.incoming import incoming, incoming_by_key
from kdoctor.checks.manifests.input.placing import Incoming, live_metadata
from kdoctor.facts.deletion.simulation import Removal
from kdoctor.facts.workloads import grants
from kdoctor.facts.workloads.bindings import accounts_of, role_of
from kdoctor.model.refs import Key, ObjectRef
from kdoctor.model.shapes import Metadata
from kdoctor.model.snapshot import Snapshot, derived
from kdoctor.resources.pod_sets import POD_SETS, PodSet, PodTemplate
from kdoctor.resources.rbac import RBAC_GROUP, Binding, PolicyRule, Role
from kdoctor.resources.services import SERVICES

_ANYTHING = PolicyRule(("*",), ("*",), ("*",))


def has_new_controller(snapshot: Snapshot, removal: Removal, ref: ObjectRef) -> bool:
    """Whether a new workload will have the right to update the object."""
    resource = snapshot.discovery.of(ref)
    for item, template in _new_workloads(snapshot):
        account = item.ref.namespace, template.spec.account
        lasting = (
            each
            for each in grants.of_account(snapshot, *account)
            if removal.doomed.keys().isdisjoint(each.sources)
        )
        every = (*lasting, *_new_grants(snapshot, *account))
        if resource and any(
            e.allows(resource) and e.namespace in (None, ref.namespace) for e in every
        ):
            return True
    return False


def has_new_backend(snapshot: Snapshot, service: str) -> bool:
    """Whether the Service, as `namespace/name`, stays and will select a new workload."""
    home, _, name = service.partition("/")
    given = (e for e in incoming(snapshot) if e.ref.key == ("", "Service", home, name))
    specs = [each.manifest.body.get("spec") for each in given]
    services = snapshot.objects(replace(SERVICES, optional="which Services would lose their pods"))
    live = (e for e in services if (e.metadata.namespace, e.name) == (home, name))
    selectors = [each.get("selector") for each in specs if isinstance(each, dict)]
    return any(
        isinstance(selector, dict) and selector.items() <= template.metadata.labels.items()
        for selector in selectors or [each.spec.selector for each in live]
        for item, template in _new_workloads(snapshot)
        if item.ref.namespace == home
    )


@derived
def _new_workloads(snapshot: Snapshot) -> list[tuple[Incoming, PodTemplate]]:
    return [
        (item, own.template)
        for item in incoming(snapshot)
        if item.ref.key[:2] in POD_SETS
        and not (item.always_created or live_metadata(snapshot, item))
        if (own := item.manifest.shaped(PodSet))
    ]


@derived
def _new_grants(snapshot: Snapshot, home: str | None, account: str) -> list[grants.Grant]:
    """From the bindings among the manifests."""
    found = []
    for item in incoming(snapshot):
        if item.ref.group == RBAC_GROUP and (binding := item.manifest.shaped(Binding)):
            binding = structs.replace(binding, metadata=Metadata(namespace=item.ref.namespace))
            if f"{home}/{account}" in accounts_of(binding):
                rules = _rules_afterwards(snapshot, role_of(binding))
                found += [grants.Grant(str(item.ref), each, item.ref.namespace) for each in rules]
    return [each for each in found if each.writes]


def _rules_afterwards(snapshot: Snapshot, key: Key) -> tuple[PolicyRule, ...]:
    """A role that is unread, or that gets its rules from others, may allow anything."""
    if new := incoming_by_key(snapshot).get(key):
        role = None if "aggregationRule" in new.manifest.body else new.manifest.shaped(Role)
    else:
        role = next((each for ref, each in grants.roles(snapshot) if ref.key == key), None)
    return (role.rules or ()) if role else (_ANYTHING,)
