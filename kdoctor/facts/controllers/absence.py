"""Where to look before calling a controller gone: a gateway may drop items from a list."""

from kdoctor.facts.admission.registrations import REGISTRATION_INPUTS, registrations
from kdoctor.facts.controllers.identity import FinalizerIdentity
from kdoctor.facts.workloads import grants
from kdoctor.facts.workloads.workloads import pod_sets
from kdoctor.model.snapshot import Snapshot, derived


def namespaces_to_search(
    snapshot: Snapshot, identity: FinalizerIdentity, namespace: str | None
) -> tuple[str, ...]:
    """Those of a registration's Service, and of an account that has the rights but no workload."""
    snapshot.need(*REGISTRATION_INPUTS)
    of_accounts = {
        account.partition("/")[0]
        for account, rights in idle_accounts(snapshot, identity).items()
        if any(grant.namespace in (None, namespace) for grant in rights)
    }
    return tuple(sorted(of_accounts | _of_registrations(snapshot)))


@derived
def idle_accounts(snapshot: Snapshot, identity: FinalizerIdentity) -> dict[str, list[grants.Grant]]:
    """By `namespace/name`, what service accounts that no workload uses may do to the object."""
    fitting = {
        account: [g for g in rights if identity.is_named_in(g) or g.allows(identity.resource)]
        for account, rights in _idle(snapshot)
    }
    return {account: rights for account, rights in fitting.items() if rights}


@derived
def _idle(snapshot: Snapshot) -> list[tuple[str, list[grants.Grant]]]:
    in_use = {f"{each.ref.namespace}/{each.account}" for each in pod_sets(snapshot)}
    accounts = grants.of_accounts(snapshot)
    return [(account, rights) for account, rights in accounts if rights and account not in in_use]


@derived
def _of_registrations(snapshot: Snapshot) -> set[str]:
    return {each.service.namespace for each in registrations(snapshot)}
