"""The resources that an Argo CD Application or a Flux object waits for while it is deleted."""

from kdoctor.facts.deletion.cause import Cause
from kdoctor.facts.deletion.holds import Hold
from kdoctor.facts.installations import argocd, flux
from kdoctor.model.findings import Advice, Blocker
from kdoctor.model.queries import Sweep
from kdoctor.model.snapshot import Snapshot
from kdoctor.model.words import some
from kdoctor.resources.gitops import parents
from kdoctor.resources.sweep import by_key

_APPROVAL = "argocd.argoproj.io/deletion-approved"


def awaited_resources(snapshot: Snapshot, hold: Hold) -> Cause | None:
    resource, meta = hold.entry
    is_argo = resource.name == argocd.APPLICATIONS
    if not (is_argo or resource.name in (flux.KUSTOMIZATIONS, flux.HELM_RELEASES)):
        return None
    siblings = snapshot.objects(parents(resource.name, meta.namespace))
    parent = next((each for each in siblings if each.name == meta.name), None)
    if parent is None:
        return None
    if not (argocd.is_local(snapshot, parent) if is_argo else flux.is_local(parent)):
        return Cause(says="its resources are in another cluster, so run kdoctor there")
    snapshot.need(Sweep(whole_cluster=True))
    keys = (
        argocd.members(snapshot, parent)
        if is_argo
        else flux.members(snapshot, parent, resource.group)
    )
    found = map(by_key(snapshot).get, sorted(keys - {hold.entry.ref.key}, key=str))
    left = [each for each in found if each]
    if going := [each.ref for each in left if each.metadata.deletion_timestamp]:
        command = snapshot.options.command(
            "kdoctor", "why", going[0].argument, namespace=going[0].namespace
        )
        return Cause(
            says=f"it waits for {some(going)} to go",
            blocked_by=tuple(map(Blocker, going)),
            advice=(Advice(f"Fix what holds {going[0]}", command),),
        )
    guarded = [each for each in parent.status.resources if each.requires_deletion_confirmation]
    if guarded and _APPROVAL not in meta.annotations:
        names = some(f"{each.kind} {each.name}" for each in guarded)
        approve = snapshot.options.kubectl(
            "annotate", hold.entry.ref, f"{_APPROVAL}={snapshot.now:%FT%TZ}"
        )
        return Cause(
            says=f"it waits for someone to confirm the deletion of {names}",
            is_fault=True,
            advice=(
                Advice(
                    "This protection is deliberate. Confirm only if they should be deleted", approve
                ),
            ),
        )
    still = f"{some(each.ref for each in left)} has not been deleted" if left else "none was found"
    return Cause(evidence=(f"of its resources, {still}",))
