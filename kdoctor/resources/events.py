"""Events."""

from datetime import datetime

from msgspec.structs import force_setattr

from kdoctor.model.redaction import redact
from kdoctor.model.shapes import KubeObject, Shape


class Involved(Shape, frozen=True):
    kind: str = ""
    namespace: str = ""
    name: str = ""
    uid: str = ""


class Series(Shape, frozen=True):
    last_observed_time: datetime | None = None


class Event(KubeObject, frozen=True):
    stored_as = "Event"
    involved_object: Involved = Involved()
    type: str = ""
    reason: str = ""
    message: str = ""
    last_timestamp: datetime | None = None
    event_time: datetime | None = None
    series: Series | None = None

    def __post_init__(self) -> None:
        force_setattr(self, "message", redact(self.message))

    @property
    def last_seen(self) -> datetime | None:
        repeated = self.series and self.series.last_observed_time
        return (
            repeated or self.last_timestamp or self.event_time or self.metadata.creation_timestamp
        )
