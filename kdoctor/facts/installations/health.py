"""What the objects of a GitOps tool report about their own work."""

from typing import ClassVar, NamedTuple

from kdoctor.model.refs import ObjectRef
from kdoctor.model.shapes import KubeObject


class Trouble(NamedTuple):
    reason: str  # one word of the tool's
    waits_for: tuple[ObjectRef, ...] = ()
    is_only_waiting: bool = False  # so it is no failure while those are in order or at work
    may_be_of_members: bool = False  # a failure of what it deploys would explain it


class State(KubeObject, frozen=True):
    """A shape without messages, so that all objects can be read without redacting any."""

    def trouble(self, kind: str) -> Trouble | None:
        """None while it is in order, at work or suspended."""
        raise NotImplementedError

    @property
    def is_at_work(self) -> bool:
        """Whether it has yet to say how it fares."""
        return False


class Words(KubeObject, frozen=True):
    """A shape with the messages, for the objects that are in trouble."""

    # By a pattern in the message: failures that no change to the manifests mends.
    cures: ClassVar[dict[str, str]] = {}

    def about(self, trouble: Trouble) -> str:
        raise NotImplementedError


class Reporter(NamedTuple):
    """A kind whose objects report how they fare."""

    resource: str
    kind: str
    state: type[State]
    words: type[Words]

    @property
    def group(self) -> str:
        return self.resource.partition(".")[2]
