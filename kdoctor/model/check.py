"""The contract between a check, built in or from a plugin, and the engine."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

from kdoctor.model.findings import Finding, Fix, Result, Unread, Untested
from kdoctor.model.options import Change
from kdoctor.model.queries import Query
from kdoctor.model.refs import ObjectRef
from kdoctor.model.snapshot import Snapshot


@dataclass(frozen=True)
class Code:
    """What `kdoctor explain` says about one kind of finding."""

    meaning: str
    cure: str

    @property
    def fix(self) -> Fix:
        return Fix.manual(self.cure.removesuffix("."))


@dataclass(frozen=True)
class Confinement:
    """How a check that is run alone serves a team that may read only its own namespaces."""

    homes: Callable[[Snapshot], Sequence[str]]  # none if the question goes beyond namespaces
    # Of these unread types, the ones that it can do without.
    needless: Callable[[Snapshot, Sequence[Unread]], Sequence[Unread]]


@dataclass(frozen=True, kw_only=True)
class Check:
    """A pure function from a snapshot to findings. The engine fetches whatever `run` reads."""

    name: str
    summary: str
    codes: Mapping[str, Code]
    run: Callable[[Snapshot], Iterable[Result]]
    # Fetched side by side before `run`, which saves rounds.
    inputs: tuple[Query, ...] = ()
    # Checks that may hold the causes. They run if this one finds something.
    upstream: tuple[str, ...] = ()
    # One phrase, such as "3 Helm releases", so that an empty result can be judged.
    examined: Callable[[Snapshot], str] = lambda _: ""
    # True if the check applies `-n` itself, so that the engine must keep all that it finds.
    narrows_itself: bool = False
    # The codes that say what holds an object's deletion. `why` runs the check, and shows these.
    shown_by_why: Collection[str] = ()
    # True if all that it finds under `why` is about the subject, on whatever object it lies.
    follows_subject: bool = False
    # True if it learns from the dry runs of other checks, so that it runs again after new ones.
    reads_dry_runs: bool = False
    # The codes whose evidence is never true of the next object, so that text does not fold them.
    particular_codes: Collection[str] = ()
    # True if it can judge a change with no cluster.
    works_offline: bool = False
    # True if it says why an API's discovery fails. Reports send people to such a built-in check.
    explains_discovery: bool = False
    # If `fix` can repair neither its findings nor their causes, a sentence on what to run instead.
    instead_of_fix: str = ""

    # The rest run outside the guard against crashes, so plugins may not set them.
    # Whether the change adds this check to those that were named.
    implied_by: Callable[[Change, Collection[str]], bool] | None = None
    # What `why` may call ruled out, given the check's findings and all that is untested.
    rules_out: Callable[[Snapshot, Sequence[Finding | Untested]], Iterable[str]] | None = None
    # The codes that say why this object does not work. `why` runs the check, and shows these first.
    explains: Callable[[ObjectRef], Collection[str]] | None = None
    # Reads what `kdoctor snapshot` must save for runs with other flags.
    reads_ahead: Callable[[Snapshot], None] | None = None
    confinement: Confinement | None = None


def says_what_is_wrong(checks: Iterable[Check], subject: ObjectRef, finding: Finding) -> bool:
    """Whether it says why the subject of `why` does not work, and is not about its deletion."""
    is_such = any(each.explains and finding.code in each.explains(subject) for each in checks)
    return is_such and finding.object.key == subject.key
