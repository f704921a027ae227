"""The kinds that Flux and Argo CD define, and how objects are named and marked."""

from kdoctor.model.json_fields import at, mapping, merged
from kdoctor.model.manifest import Manifest
from kdoctor.model.operations import Json
from kdoctor.model.refs import ObjectRef

KUSTOMIZATION = "kustomize.toolkit.fluxcd.io", "Kustomization"
HELM_RELEASE = "helm.toolkit.fluxcd.io", "HelmRelease"
APPLICATION = "argoproj.io", "Application"
APPLICATION_SET = "argoproj.io", "ApplicationSet"
DEPLOYERS = KUSTOMIZATION, HELM_RELEASE, APPLICATION, APPLICATION_SET
SOURCES = "source.toolkit.fluxcd.io"
GENERATOR = "source.extensions.fluxcd.io", "ArtifactGenerator"


def with_marks(body: Json, marks: Json) -> Json:
    """`marks` may have `labels` and `annotations`."""
    sections = {key: mapping(marks, key) for key in ("labels", "annotations") if at(marks, key)}
    return merged(body, {"metadata": sections})


def type_of(thing: Manifest | ObjectRef) -> tuple[str, str]:
    return thing.group, thing.kind


def written(ref: ObjectRef) -> str:
    return f"{ref.kind.lower()}/{ref.namespace}/{ref.name}"
