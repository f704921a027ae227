"""Events."""

import re
from datetime import datetime

from msgspec.structs import force_setattr

from kdoctor.model.redaction import REDACTED, redact
from kdoctor.model.shapes import KubeObject, Shape

# On an Event about a Secret, says that the message has lost that Secret's values.
VETTED = "kdoctor.io/vetted"
_ENDINGS = re.compile(
    r"Evicted|OutOf[a-z].*|NodeAffinity|NodePorts|SysctlForbidden|AppArmor|PodOS\w+"
    r"|(UnexpectedAdmission|TopologyAffinity|SMTAlignment)Error"
)


def ends_a_pod(kind: str, reason: str) -> bool:
    """Whether the kubelet gives this reason as it evicts or rejects a pod. Others use them too."""
    return kind == "Pod" and bool(_ENDINGS.fullmatch(reason))


class Involved(Shape, frozen=True):
    kind: str = ""
    namespace: str = ""
    name: str = ""
    uid: str = ""


class Series(Shape, frozen=True):
    last_observed_time: datetime | None = None


class Occurrence(KubeObject, frozen=True):
    """When an Event happened."""

    last_timestamp: datetime | None = None
    event_time: datetime | None = None
    series: Series | None = None

    @property
    def last_seen(self) -> datetime | None:
        repeated = self.series and self.series.last_observed_time
        return (
            repeated or self.last_timestamp or self.event_time or self.metadata.creation_timestamp
        )


class Event(Occurrence, frozen=True):
    stored_as = "Event"
    involved_object: Involved = Involved()
    type: str = ""
    reason: str = ""
    message: str = ""

    def __post_init__(self) -> None:
        is_blind = self.involved_object.kind == "Secret" and VETTED not in self.metadata.annotations
        force_setattr(self, "message", REDACTED if is_blind else redact(self.message))
