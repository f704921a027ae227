"""What else goes when a step is applied."""

from collections.abc import Collection, Iterable, Iterator
from itertools import chain
from typing import Any

from msgspec import Struct

from kdoctor.model.refs import ObjectRef
from kdoctor.model.words import count, some

MOST_IN_A_NOTE = 100  # where a list has them all


class Reach(Struct, frozen=True):
    """It is part of the step: shown, agreed to and backed up with it."""

    taken: tuple[ObjectRef, ...] = ()  # go with the step's object
    finishing: tuple[ObjectRef, ...] = ()  # were deleted by someone else, and wait for the step
    following: tuple[ObjectRef, ...] = ()  # are live, and go with those
    unseen: tuple[str, ...] = ()  # types that could not be read, and may hold more
    older: tuple[ObjectRef, ...] = ()  # have fields that only an older stored version shows

    @classmethod
    def of_all(cls, parts: Collection["Reach"]) -> "Reach":
        def joined(name: str) -> tuple[Any, ...]:
            # Thousands of steps can share one long list.
            lists = {id(part): part for each in parts if (part := getattr(each, name))}
            return tuple(dict.fromkeys(chain.from_iterable(lists.values())))

        return cls(*map(joined, cls.__struct_fields__))

    @property
    def live(self) -> tuple[ObjectRef, ...]:
        """What needs a yes. A deletion that someone has ordered already does not."""
        return *self.taken, *self.following

    @property
    def objects(self) -> tuple[ObjectRef, ...]:
        return *self.taken, *self.finishing, *self.following

    def beyond(self, approved: Iterable[ObjectRef]) -> list[ObjectRef]:
        keys = {each.key for each in approved} if self.live else ()
        return [each for each in self.live if each.key not in keys]

    def sentences(self, most: int | None = None) -> Iterator[str]:
        """They name every object, unless `most` is given."""

        def listed(refs: tuple[ObjectRef, ...]) -> str:
            return some(refs, most or len(refs))

        if self.taken:
            what = count(len(self.taken), "dependent")
            yield f"Kubernetes will then delete {what}: {listed(self.taken)}."
        if self.finishing:
            yield f"These deletions can then finish, for good: {listed(self.finishing)}."
        if self.following:
            what = count(len(self.following), "dependent")
            yield f"With them Kubernetes will delete {what}: {listed(self.following)}."
        if self.unseen:
            yield f"It may own objects that could not be read: {some(self.unseen)}."
        if self.older:
            erased = f"erased from {listed(self.older)}"
            yield f"Fields that only an older version has are {erased}. Each version is backed up."
