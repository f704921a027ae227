"""Who may put an object back after it is repaired."""

from kdoctor.model.shapes import Metadata

_LABELS = {
    "kustomize.toolkit.fluxcd.io/name": "The Flux Kustomization",
    "helm.toolkit.fluxcd.io/name": "The Flux HelmRelease",
    "argocd.argoproj.io/instance": "The Argo CD Application",
    "olm.owner": "The OLM operator",
}


def comeback_notes(meta: Metadata) -> tuple[str, ...]:
    owners = [f"{owner} {meta.labels[key]}" for key, owner in _LABELS.items() if key in meta.labels]
    if tracking := meta.annotations.get("argocd.argoproj.io/tracking-id"):
        owners.append(f"The Argo CD Application {tracking.partition(':')[0]}")
    if any(writer.manager == "argocd-controller" for writer in meta.managed_fields):
        owners.append("Argo CD")
    if "addonmanager.kubernetes.io/mode" in meta.labels:
        owners.append("The cluster's add-on manager")
    if release := meta.annotations.get("meta.helm.sh/release-name"):
        owners.append(f"An upgrade of the Helm release {release}")
    return tuple(f"{owner} may put it back; change it there too." for owner in owners[:1])
