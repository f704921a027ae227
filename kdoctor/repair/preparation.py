"""Apply a step whose operation needs something done to every object of a type first."""

from msgspec.structs import replace

from kdoctor.kube.errors import ApiError
from kdoctor.kube.lists import list_objects
from kdoctor.model.discovery import Discovery
from kdoctor.model.findings import Fix
from kdoctor.model.operations import Preparation
from kdoctor.model.plan import WENT_WRONG, Step
from kdoctor.model.queries import Objects
from kdoctor.model.shapes import KubeObject
from kdoctor.repair.applying import StepRunner


def apply_prepared(
    runner: StepRunner, discovery: Discovery, step: Step, first: Preparation
) -> Step:
    resource = discovery.named(first.resource)
    if resource is None:
        return replace(step, status="failed", reason="its type is not served")
    query = Objects(resource.name, KubeObject, fresh=True)
    try:
        objects = list_objects(runner.client, resource, query)
    except ApiError as error:
        reason = f"its objects cannot be listed: {error.message}"
        return replace(step, status="failed", reason=reason)
    operations = (first.operation(obj.ref(resource.group, resource.kind)) for obj in objects)
    steps = [replace(step, object=each.target, fix=Fix.routine(each)) for each in operations]
    for outcome in runner.apply(discovery, steps):
        if outcome.status in WENT_WRONG:
            reason = f"{outcome.object} was not rewritten: {outcome.reason}"
            return replace(step, status=outcome.status, reason=reason)
    return runner.apply(discovery, [step])[0]
