"""What else goes when a step is applied."""

from collections.abc import Collection, Iterable, Iterator

from msgspec import Struct

from kdoctor.model.refs import ObjectRef
from kdoctor.model.words import count, some


class Reach(Struct, frozen=True):
    """It is part of the step: shown, agreed to and backed up with it."""

    taken: tuple[ObjectRef, ...] = ()  # go with the step's object
    finishing: tuple[ObjectRef, ...] = ()  # were deleted by someone else, and wait for the step
    following: tuple[ObjectRef, ...] = ()  # are live, and go with those
    unseen: tuple[str, ...] = ()  # types that could not be read, and may hold more

    @classmethod
    def of_all(cls, parts: Collection["Reach"]) -> "Reach":
        fields = ((getattr(each, name) for each in parts) for name in cls.__struct_fields__)
        return cls(*(tuple(dict.fromkeys(item for each in f for item in each)) for f in fields))

    @property
    def objects(self) -> tuple[ObjectRef, ...]:
        return *self.taken, *self.finishing, *self.following

    def beyond(self, approved: Iterable[ObjectRef]) -> list[ObjectRef]:
        """What needs a new yes. A deletion that someone has ordered already does not."""
        keys = {each.key for each in approved}
        return [each for each in (*self.taken, *self.following) if each.key not in keys]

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
