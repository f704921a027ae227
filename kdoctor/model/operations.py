"""The closed set of changes that a fix can ask for, each as the request that makes it."""

from typing import Any, ClassVar, Literal

from msgspec import Struct

from kdoctor.model.refs import ObjectRef

Json = dict[str, Any]
Verb = Literal["create", "update", "delete", "json-patch", "merge-patch", "apply"]


class Write(Struct, frozen=True):
    """A request that changes one object."""

    verb: Verb
    target: ObjectRef
    body: Any
    subresource: str = ""
    version: str | None = None


class Operation(Struct, frozen=True):
    """A change to one object, guarded so that it cannot land on a replacement."""

    target: ObjectRef
    verifiable: ClassVar[bool] = True  # whether reading the object shows that it is in effect

    def write(self, current: Json) -> Write | None:
        """The request, given the object as it is now; None if there is nothing to change."""
        raise NotImplementedError

    def write_if_absent(self) -> Write | None:
        """The request for when there is no such object."""
        return None

    def holds(self, current: Json | None) -> bool:
        """Whether the change is in effect."""
        return (self.write(current) if current else self.write_if_absent()) is None
