"""A plan, as a value that can be stored and read again."""

from datetime import datetime

from msgspec import DecodeError, Struct, convert, json
from msgspec.structs import replace

from kdoctor.model.errors import KdoctorError
from kdoctor.model.operations import Json
from kdoctor.model.plan import Step
from kdoctor.model.snapshot import Cluster
from kdoctor.operations import AnyOperation

FORMAT_VERSION = 1


class Plan(Struct, frozen=True, kw_only=True, rename="camel"):
    """The steps in order, and the look at the cluster that they were made from."""

    format_version: int = FORMAT_VERSION
    cluster: Cluster
    made_at: datetime
    steps: list[Step]

    def to_json(self) -> bytes:
        return json.encode(self)

    @classmethod
    def from_json(cls, data: bytes) -> "Plan":
        try:
            stored = json.decode(data, type=Json)
            if (version := stored.get("formatVersion")) != FORMAT_VERSION:
                raise KdoctorError(f"The plan has format version {version}; upgrade kdoctor.")
            # `Fix` lies below the operations, and so cannot name their types.
            operations = [step["fix"].pop("operation") for step in stored["steps"]]
            plan = convert(stored, cls)
            typed = zip(plan.steps, convert(operations, list[AnyOperation | None]), strict=True)
        except (DecodeError, LookupError, TypeError, AttributeError) as error:
            raise KdoctorError(f"The plan is damaged: {error}.") from None
        steps = [replace(step, fix=replace(step.fix, operation=each)) for step, each in typed]
        return replace(plan, steps=steps)
