"""What every change that a fix can ask for must be able to say about itself."""

import re
from typing import Any, ClassVar, Literal, NamedTuple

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

    @property
    def request(self) -> tuple[Verb, str]:
        return self.verb, self.subresource


class Submission(Write, frozen=True):
    """A manifest, sent as the tool that applies it would send it."""

    manager: str = "kdoctor"
    force: bool = True  # it takes over the fields of other managers
    strict: bool = True  # an unknown field is refused, and not just dropped


class Right(NamedTuple):
    """One verb of a role. With no resources, it is needed on every type that kdoctor reads."""

    verb: str
    group: str = ""
    resources: tuple[str, ...] = ()


def _tag(class_name: str) -> str:
    """Journals and plans store this, so a class that is renamed must give its old `tag`."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "-", class_name).lower()


class Operation(Struct, frozen=True, tag=_tag):
    """A change to one object, guarded so that it cannot land on a replacement."""

    target: ObjectRef

    rights: ClassVar[tuple[Right, ...]] = (Right("patch"),)  # for it and for its inverse
    leaves_a_trace: ClassVar[bool] = True  # False: a signal, with nothing to read back or undo
    goes_last: ClassVar[bool] = False  # in an undo

    @property
    def summary(self) -> str:
        """What it does, as an order. It leaves the target out, so that like steps fold."""
        raise NotImplementedError

    @property
    def subject(self) -> str:
        return str(self.target)

    @property
    def request(self) -> tuple[Verb, str]:
        """The verb and the subresource of its write, which decide the webhooks on its way."""
        return "merge-patch", ""

    @property
    def ending(self) -> "Operation | None":
        """For a stopgap: what takes it back if it does not help, or once `Fix.until` have gone."""
        return None

    def write(self, current: Json) -> Write | None:
        """The request, given the object as it is now; None if there is nothing to change."""
        raise NotImplementedError

    def write_if_absent(self) -> Write | None:
        """The request for when there is no such object."""
        return None

    def holds(self, current: Json | None) -> bool:
        """Whether the change is in effect."""
        return (self.write(current) if current else self.write_if_absent()) is None

    def inverse(self, backup: Json) -> "Operation | None":
        """What undoes it, given the object as it was."""
        return None

    def joined(self, later: "Operation") -> "Operation | None":
        """Both as one, if the two cannot be applied to their target one after the other."""
        return None

    @property
    def removes_object(self) -> bool:
        """Whether the target may be gone afterwards, and take others with it."""
        return self.destroys

    @property
    def destroys(self) -> bool:
        """Whether more may be lost than its inverse brings back."""
        return False

    def is_reversible(self, nothing_is_lost: bool) -> bool:
        """A check may know that nothing is lost, but no check can make up for a missing inverse."""
        has_inverse = type(self).inverse is not Operation.inverse
        return not self.leaves_a_trace or (has_inverse and (nothing_is_lost or not self.destroys))
