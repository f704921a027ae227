"""Rewrite every object of a CRD, so that `storedVersions` may be trimmed."""

from msgspec.structs import replace

from kdoctor.kube.client import ApiError
from kdoctor.kube.lists import list_objects
from kdoctor.model.discovery import Discovery
from kdoctor.model.findings import Fix
from kdoctor.model.operations import Json, Operation, Write
from kdoctor.model.plan import WENT_WRONG, Step
from kdoctor.model.queries import Objects
from kdoctor.model.shapes import KubeObject
from kdoctor.repair.applying import Applier


class _Rewrite(Operation, frozen=True):
    verifiable = False

    def write(self, current: Json) -> Write:
        return Write("merge-patch", self.target, {})


def migrate(applier: Applier, discovery: Discovery, step: Step) -> Step:
    """The trim is guarded by the CRD's version from before the first rewrite."""
    resource = discovery.named(step.object.name)
    if resource is None:
        return replace(step, status="failed", reason="its type is not served")
    try:
        objects = list_objects(
            applier.client, resource, Objects(resource.name, KubeObject, fresh=True)
        )
    except ApiError as error:
        return replace(
            step, status="failed", reason=f"its objects cannot be listed: {error.message}"
        )
    refs = (obj.ref(resource.group, resource.kind) for obj in objects)
    rewrites = [
        replace(
            step,
            object=ref,
            fix=Fix(safety="routine", summary="Rewrite", operation=_Rewrite(ref), reversible=True),
        )
        for ref in refs
    ]
    for outcome in applier.apply(discovery, rewrites):
        if outcome.status in WENT_WRONG:
            reason = (
                f"storedVersions is left, as {outcome.object} was not rewritten: {outcome.reason}"
            )
            return replace(step, status=outcome.status, reason=reason)
    return applier.apply(discovery, [step])[0]
