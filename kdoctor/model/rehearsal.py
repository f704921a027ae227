"""What is replayed on a throwaway API server, and what that server says."""

from dataclasses import dataclass, field
from typing import Literal

from msgspec import Struct

from kdoctor.model.operations import Json
from kdoctor.model.refs import ObjectRef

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
