"""The contract between a check, built in or from a plugin, and the engine."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

from kdoctor.model.findings import Result
from kdoctor.model.queries import Query
from kdoctor.model.snapshot import Snapshot


@dataclass(frozen=True)
class Code:
    """What `kdoctor explain` says about one kind of finding."""

    meaning: str
    cure: str


@dataclass(frozen=True, kw_only=True)
class Check:
    """A pure function from a snapshot to findings, with what it needs to read."""

    name: str
    summary: str
    codes: Mapping[str, Code]
    run: Callable[[Snapshot], Iterable[Result]]
    inputs: tuple[Query, ...] = ()
    # Called once the inputs are there, and again until it asks for nothing new.
    follow_up: Callable[[Snapshot], Iterable[Query]] = lambda _: ()
    # Checks that may hold the causes. They run if this one finds something.
    upstream: tuple[str, ...] = ()
    # One phrase, such as "3 Helm releases", so that an empty result can be judged.
    examined: Callable[[Snapshot], str] = lambda _: ""
    # True if the check applies `-n` itself, so that the engine must keep all that it finds.
    narrows_itself: bool = False
