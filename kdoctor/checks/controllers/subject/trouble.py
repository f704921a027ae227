"""One link in the chain from an object that is not ready to the root cause."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from kdoctor.model.cause import Cause
from kdoctor.model.refs import ObjectRef

LOOK = "Read its status and its Events"


@dataclass(frozen=True)
class Trouble:
    ref: ObjectRef
    state: str  # completes "Widget shop/a ..."
    cause: Cause  # what it `says` is a whole statement, with its subject
    below: "Trouble | None" = None  # what it waits for
    is_idle: bool = False  # on purpose, so it matters only to what needs it
    is_a_hint: bool = False  # it may well work

    @property
    def chain(self) -> list["Trouble"]:
        return [self, *(self.below.chain if self.below else ())]


# Looks into other objects, and returns the most telling trouble among them.
Follow = Callable[[Iterable[ObjectRef]], Trouble | None]


def stating(ref: ObjectRef, state: str, why: str) -> str:
    return f"{ref} {state}: {why}" if why else f"{ref} {state}"
