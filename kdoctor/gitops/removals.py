"""With no cluster, a removed installation is judged as one that prunes all that goes with it."""

from collections.abc import Sequence

from msgspec import structs

from kdoctor.facts.installations.argocd.sync import OPTIONS
from kdoctor.facts.installations.helm.applying import is_kept_by_helm
from kdoctor.gitops.kinds import with_marks
from kdoctor.model.json_fields import at, items, merged, text
from kdoctor.model.manifest import Manifest
from kdoctor.model.operations import Json


def as_pruning(
    definition: Json, old: Sequence[Manifest]
) -> tuple[Json, tuple[Manifest, ...]] | None:
    """None if nothing goes with it."""
    spec, policy = at(definition, "spec"), text(definition, "spec.deletionPolicy")
    if definition["kind"] == "Application":
        finalizers = items(definition, "metadata.finalizers")
        if not any(str(each).startswith("resources-finalizer.") for each in finalizers):
            return None
        prunes = {"syncPolicy": {"automated": {"prune": True, "enabled": True}, "syncOptions": []}}
        unmarked = (
            structs.replace(each, body=with_marks(each.body, {"annotations": {OPTIONS: ""}}))
            for each in old
            if not _outlives_its_application(each, items(spec, "syncPolicy.syncOptions"))
        )
        return merged(definition, {"spec": prunes}), tuple(unmarked)
    mirrors = definition["kind"] == "Kustomization" and policy in ("", "MirrorPrune")
    if at(spec, "suspend") or policy == "Orphan" or (mirrors and not at(spec, "prune")):
        return None
    return merged(definition, {"spec": {"prune": True}}), tuple(old)


def _outlives_its_application(manifest: Manifest, defaults: list[str]) -> bool:
    marks = manifest.marks("annotations")
    is_kept = "Delete=false" in marks.get(OPTIONS, "") or "Delete=false" in defaults
    return is_kept or is_kept_by_helm(marks) or manifest.kind == "CustomResourceDefinition"
