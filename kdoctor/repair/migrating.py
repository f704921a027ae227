"""Rewrite the objects of a CRD before its `storedVersions` are trimmed, losing nothing unasked."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from kdoctor.kube.errors import ApiError
from kdoctor.kube.versions import Compared, compare
from kdoctor.model.discovery import Discovery
from kdoctor.model.findings import Fix
from kdoctor.model.grouping import grouped
from kdoctor.model.plan import WENT_WRONG, Step
from kdoctor.model.refs import ObjectRef, Resource
from kdoctor.model.words import some
from kdoctor.operations import MigrateStorage, Rewrite
from kdoctor.repair.applying import StepRunner

_MOST_RETRIES = 3  # for an object that changes between its comparison and its rewrite


class _Stop(Exception):
    """The migration must not go on, for this reason."""


def migrate(runner: StepRunner, discovery: Discovery, step: Step, move: MigrateStorage) -> Step:
    resource = discovery.named(move.target.name)
    if resource is None:
        return step.marked("failed", "its type is not served")
    rewriter = _Rewriter(runner, discovery, resource, step, move)
    try:
        for outcome in rewriter.rewrite():
            if outcome.status in WENT_WRONG:
                reason = f"{outcome.object} was not rewritten: {outcome.reason}"
                return step.marked(outcome.status, reason)
    except ApiError as error:
        return step.marked("failed", f"its objects cannot be listed: {error}")
    except _Stop as stop:
        return step.marked("failed", str(stop))
    return runner.apply(discovery, [step])[0]


@dataclass(frozen=True)
class _Rewriter:
    runner: StepRunner
    discovery: Discovery
    resource: Resource
    step: Step
    move: MigrateStorage

    def rewrite(
        self, only: ObjectRef | None = None, retries: int = _MOST_RETRIES
    ) -> Iterator[Step]:
        """The outcome for each object. Its write holds only for the state that was compared."""
        migration = self.move.migration
        objects, unread = compare(self.runner.client, self.resource, migration, only)
        self._require_consent(objects, unread)
        by_version = grouped(objects, lambda each: each.fullest_version(migration))
        for version, those in by_version.items():
            # The runner reads an object, and backs it up, in the first version of its type.
            narrowed = self.discovery.with_custom([self.resource.at(version)])
            for outcome in self.runner.apply(narrowed, list(map(self._step_for, those))):
                if not (retries and outcome.obstacle == "changed"):
                    yield outcome
                elif _changes_owners(outcome):  # otherwise the other write has stored it anew
                    yield from self.rewrite(outcome.object, retries - 1)

    def _require_consent(self, objects: Sequence[Compared], unread: dict[str, str]) -> None:
        accepted = self.move.accepted
        for version in unread.keys() - accepted.unread.keys():
            raise _Stop(f"its objects cannot be read as {version}: {unread[version]}")
        for each in objects:
            shown = accepted.fields.get(str(each.ref), ())
            if more := [path for path in each.lost_fields if path not in shown]:
                why = f"it would lose {some(more)}, which the plan did not show"
                if each.unproved:
                    why = f"its conversion cannot be tested: {each.unproved}"
                raise _Stop(f"{each.ref} was not rewritten: {why}")

    def _step_for(self, obj: Compared) -> Step:
        move, meta = self.move, obj.new["metadata"]
        entries, unfollowed = obj.owners(move.migration)
        if unfollowed and set(unfollowed) <= set(move.accepted.owners.get(str(obj.ref), ())):
            entries = obj.owners(move.migration, at_any_cost=True).entries
        changed = None if entries == meta.get("managedFields") else entries
        rewrite = Rewrite(obj.ref, move.storage_version, meta["resourceVersion"], changed)
        return replace(self.step, object=obj.ref, fix=Fix.routine(rewrite), reason="")


def _changes_owners(step: Step) -> bool:
    rewrite = step.fix.operation
    return isinstance(rewrite, Rewrite) and rewrite.managed_fields is not None
