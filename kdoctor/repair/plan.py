"""A plan as a file, which one person saves and another approves and applies.

It only ever permits. The cluster is diagnosed again, and no write is taken from the file.
"""

import re
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from functools import cached_property
from pathlib import Path

from msgspec import UNSET, DecodeError, Struct, UnsetType, convert, json
from msgspec.structs import replace

from kdoctor.engine.examination import Examination
from kdoctor.engine.reporting import unread_in
from kdoctor.files.durable import write_durably
from kdoctor.files.text import read_text
from kdoctor.model.errors import KdoctorError
from kdoctor.model.findings import Fix, Safety
from kdoctor.model.operations import Json
from kdoctor.model.options import Options
from kdoctor.model.plan import Step
from kdoctor.model.reach import MOST_IN_A_NOTE
from kdoctor.model.refs import ObjectRef
from kdoctor.model.rules import Ignore, KnownFinalizer
from kdoctor.model.snapshot import Cluster
from kdoctor.model.version import VERSION
from kdoctor.model.words import some
from kdoctor.repair.applying import REPLACED
from kdoctor.repair.request import Request

FORMAT_VERSION = 1
_DEFAULT_WAIT = Options().stuck_after


class SavedStep(Struct, frozen=True, kw_only=True):
    summary: str
    object: ObjectRef
    safety: Safety
    reversible: bool
    reason: str
    notes: tuple[str, ...]
    finding: str
    code: str
    operation: Json
    reach: tuple[ObjectRef, ...] | UnsetType = UNSET  # 0.2.0 named it only in the notes

    @classmethod
    def of(cls, step: Step) -> "SavedStep":
        operation = json.decode(json.encode(step.fix.operation), type=Json)
        operation.pop("resource_version", None)  # it moves with every write to a status
        fix = step.fix
        return cls(
            summary=fix.summary,
            object=step.object,
            safety=fix.safety,
            reversible=fix.reversible,
            reason=step.reason,
            notes=fix.all_notes(MOST_IN_A_NOTE),
            finding=step.finding,
            code=step.code,
            operation=operation,
            reach=fix.reach.live,
        )

    @property
    def check(self) -> str:
        return self.finding.partition(":")[0]

    def covers(self, step: Step) -> bool:
        """Whether it is the same change, for the same fault, at no greater risk."""
        now = SavedStep.of(step)
        is_the_same = all(now.operation.get(key) == value for key, value in self.operation.items())
        warnings = set(step.fix.notes if now.safety == "risky" else ())
        return (
            (is_the_same and now.code == self.code)
            and now.safety in ("routine", self.safety)
            and now.reversible >= self.reversible
            and warnings <= set(self.notes)
        )

    def lacks(self, step: Step) -> list[ObjectRef]:
        """What would now go with the step's object, and was not approved."""
        if self.reach is not UNSET:
            return step.fix.reach.beyond(self.reach)
        named = set(re.findall(r"(?=\b([A-Z]\w* \S+?)[,.]?(?: |$))", " ".join(self.notes)))
        return [each for each in step.fix.reach.beyond(()) if str(each) not in named]


class Settings(Struct, frozen=True, kw_only=True, rename="camel"):
    """The flags and the configuration that the diagnosis was made with."""

    namespace: str | None
    stuck_after: timedelta
    skip: tuple[str, ...]
    exclude: tuple[str, ...]
    ignore: tuple[Ignore, ...]
    finalizers: tuple[KnownFinalizer, ...]
    harmless: tuple[str, ...] = ()
    controller_removed: tuple[str, ...] = ()

    @classmethod
    def of(cls, options: Options) -> "Settings":
        return cls(**{name: getattr(options, name) for name in cls.__struct_fields__})

    def added_to(self, options: Options) -> Options:
        """What is given now comes first, so that a new rule can still hold a step back."""
        is_given = "--stuck-after" in dict(options.flags) or options.stuck_after != _DEFAULT_WAIT
        lists = ("skip", "exclude", "ignore", "finalizers", "harmless", "controller_removed")
        return replace(
            options,
            namespace=self.namespace,
            stuck_after=options.stuck_after if is_given else self.stuck_after,
            **{n: tuple(dict.fromkeys(getattr(options, n) + getattr(self, n))) for n in lists},
        )


class Plan(Struct, frozen=True, kw_only=True, rename="camel", dict=True):
    """The steps in order, and the look at the cluster that they were made from."""

    kdoctor_plan: int = FORMAT_VERSION
    kdoctor_version: str = VERSION
    made_at: datetime
    cluster: Cluster
    cluster_uid: str | None
    request: Request
    settings: Settings
    steps: list[SavedStep]

    @cached_property
    def _by_finding(self) -> dict[str, SavedStep]:
        return {step.finding: step for step in self.steps}

    def require_same(self, request: Request, only: Sequence[str], namespace: str | None) -> None:
        """A command line may repeat what the plan was saved with, but cannot change it."""
        own = self.request
        pairs: dict[str, tuple[object, object]] = {
            "its checks": (set(request.names), set(own.names)),
            "-n": (namespace, self.settings.namespace),
            "--finalizer": (set(request.finalizers), set(own.finalizers)),
            "--webhook": (set(request.webhooks), set(own.webhooks)),
            "--only": ({e.partition("/")[2] for e in only}, {e.name for e in own.only}),
            "--include-live": (request.include_live, own.include_live),
            "--force": (request.force, own.force),
        }
        if other := [flag for flag, (now, then) in pairs.items() if now and now != then]:
            raise KdoctorError(
                f"The command differs from the saved plan in {other[0]}. Remove that from "
                "the command, or save a new plan."
            )

    def vet(self, step: Step) -> Step:
        """The step, withheld unless this plan has it."""
        saved = self._by_finding.get(step.finding)
        if step.status != "planned":
            return step
        if saved is None:
            reason = "it is not in the saved plan"
        elif saved.object != step.object:
            reason = REPLACED
        elif more := saved.lacks(step):
            reason = f"it would now delete more than the saved plan shows: {some(more)}"
        elif not saved.covers(step):
            reason = "the fault or the risk has changed since the plan was saved"
        else:
            return step
        return step.marked("withheld", reason)

    def no_longer_among(self, steps: Sequence[Step], exam: Examination) -> Iterator[Step]:
        present = {step.finding for step in steps}
        for each in (saved for saved in self.steps if saved.finding not in present):
            fix = Fix(safety=each.safety, summary=each.summary, reversible=each.reversible)
            step = Step(finding=each.finding, code=each.code, object=each.object, fix=fix)
            if self._was_only_a_cause(each, exam):
                yield step.marked("unneeded", "it no longer blocks anything here")
            elif why := _why_not_judged(each, exam):
                yield step.marked("withheld", why)
            else:
                yield step.marked("unneeded", "kdoctor no longer finds this problem")

    def _was_only_a_cause(self, step: SavedStep, exam: Examination) -> bool:
        """A check that was not asked for runs only while it may explain a symptom."""
        names, skipped = self.request.names, exam.snapshot.options.skip
        return bool(names) and step.check not in (*names, *exam.checks, *skipped)

    def save(self, path: Path) -> None:
        try:
            write_durably(path, json.format(json.encode(self)) + b"\n")
        except OSError as error:
            raise KdoctorError(f"Cannot write the plan {path}: {error.strerror}.") from None

    @classmethod
    def load(cls, path: Path) -> "Plan":
        try:
            stored = json.decode(read_text(path), type=Json)
            if "kdoctorPlan" not in stored:
                raise KdoctorError(f"{path} is not a plan from `kdoctor fix --save-plan`.")
            if (version := stored["kdoctorPlan"]) != FORMAT_VERSION:
                raise KdoctorError(
                    f"The plan {path} has format version {version!r}; upgrade kdoctor."
                )
            return convert(stored, cls)
        except (DecodeError, RecursionError) as error:
            raise KdoctorError(f"The plan {path} is damaged: {error}.") from None


def _why_not_judged(step: SavedStep, exam: Examination) -> str:
    """A problem that was not looked for must not pass for one that has gone."""
    resource = exam.snapshot.discovery.of(step.object)
    if step.finding in exam.ignored:
        return "an ignore rule now covers it"
    if step.finding in exam.findings:
        return "the problem remains, but this is no longer its fix"
    if step.check not in exam.checks:
        return f"the check {step.check} did not run"
    if resource and exam.snapshot.excludes(resource.name):
        return f"{resource.name} is excluded"
    name = resource.name if resource else f"*.{step.object.group}"
    is_unread = any(gap.resource == name for gap in unread_in(exam.snapshot))
    return f"{name} could not be read" if is_unread else ""
