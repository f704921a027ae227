"""What is replayed on a throwaway API server, and what that server says."""

from dataclasses import dataclass, field
from typing import Literal

from msgspec import Struct
from msgspec.structs import force_setattr

from kdoctor.model.operations import Json
from kdoctor.model.redaction import redact
from kdoctor.model.refs import ObjectRef
from kdoctor.model.refusal import Refusal, classify

Origin = Literal["manifest", "live object", "live CRD", "release"]


class Replayed(Struct, frozen=True):
    """What the server said to the creation of one object."""

    origin: Origin
    ref: ObjectRef
    api_version: str
    release: str = ""
    refusal: str = ""
    dropped: tuple[str, ...] = ()  # the paths of the fields that it did not keep
    warnings: tuple[str, ...] = ()
    is_tried: bool = True  # False if nothing there can serve its type
    untested: str = ""  # why only the cluster itself could judge a part of it
    why: Refusal | None = None

    def __post_init__(self) -> None:
        # An older snapshot has only the words, which lost less than they would today.
        if self.refusal and self.why is None:
            force_setattr(self, "why", classify(self.refusal))
            force_setattr(self, "refusal", redact(self.refusal))
        force_setattr(self, "warnings", tuple(map(redact, self.warnings)))

    @property
    def cause(self) -> Refusal:
        return self.why or Refusal()

    @property
    def is_troubled(self) -> bool:
        return bool(self.refusal or self.dropped or self.warnings)


class Rehearsed(Struct, frozen=True):
    minor: int
    objects: list[Replayed]
    # What the cluster's own version says to the troubled ones. None: it was not asked.
    at_own_version: list[Replayed] | None = None


@dataclass(frozen=True)
class Rehearsal:
    """A query. The source reads the live objects that it names, and keeps none of them."""

    minor: int | None  # None: whichever version is at hand
    own_minor: int | None
    manifests: tuple[tuple[ObjectRef, Json], ...] = field(compare=False)
    live_objects: tuple[tuple[str, str], ...]  # CRDs, each with the version to read them at
    with_live_crds: bool
    releases: tuple[ObjectRef, ...]  # their records
    answer_type = Rehearsed
    resource = "the rehearsal"
    key = "rehearsal"
