"""Signs that a Service which is gone will be back, so that what points at it must stay."""

from collections.abc import Iterator, Sequence

from kdoctor.facts.installations.helm.releases import RELEASE_NAME
from kdoctor.facts.installations.owners import tool_at_work
from kdoctor.facts.objects.names import words_of
from kdoctor.facts.workloads import grants
from kdoctor.facts.workloads.workloads import Workload, lists_inside, pod_sets, running_pods
from kdoctor.model.shapes import Metadata
from kdoctor.model.snapshot import Snapshot
from kdoctor.resources.services import ServiceRef

# What tells a Service's name from that of its workload.
_PARTS = frozenset(
    {"admission", "api", "apiserver", "controller", "manager", "operator"}
    | {"server", "service", "svc", "webhook", "webhooks"}
)


def signs_of_return(
    snapshot: Snapshot, service: ServiceRef, registration: Metadata, groups: Sequence[str]
) -> Iterator[str]:
    """Sentences. `groups` are the API groups that the registration is about."""
    if tool := tool_at_work(snapshot, registration):
        yield f"{tool} manages it, and may be about to create the Service again."
    home = service.namespace
    if not snapshot.has(*lists_inside(home)):
        yield f"The workloads in {home} could not be read, so its backend may be ready."
    for workload in (*pod_sets(snapshot, home), *running_pods(snapshot, home)):
        stays = workload.ready and not (workload.leaves_by or workload.batch or workload.is_kdoctor)
        if stays and _was_behind(snapshot, workload, service, registration, groups):
            yield f"{workload.ref} is ready and seems to be its backend; restore the Service."
            return


def _was_behind(
    snapshot: Snapshot,
    workload: Workload,
    service: ServiceRef,
    registration: Metadata,
    groups: Sequence[str],
) -> bool:
    """The selector went with the Service, so names, releases and rights must tell."""
    marks = (
        registration.annotations.get(RELEASE_NAME),
        registration.labels.get("app.kubernetes.io/instance"),
    )
    if workload.release and workload.release in marks:
        return True
    wanted = _telling(service.name)
    labels = (workload.labels.get(key, "") for key in ("app", "app.kubernetes.io/name"))
    named = filter(None, map(_telling, (workload.ref.name, *labels)))
    if wanted and any(words[: len(wanted)] == wanted[: len(words)] for words in named):
        return True
    rights = grants.of_account(snapshot, service.namespace, workload.account)
    manages = any(group and group in grant.rule.api_groups for grant in rights for group in groups)
    return manages or not (wanted or _telling(workload.ref.name))


def _telling(name: str) -> list[str]:
    return [word for word in words_of(name) if word not in _PARTS]
