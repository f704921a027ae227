"""The public form of a report. Keys may be added here, but never changed or removed."""

import json
import re
from collections.abc import Iterator, Sequence
from datetime import date, datetime
from typing import Any, Literal, TypeVar

import msgspec
import yaml

from kdoctor.model import findings, plan, report
from kdoctor.model.findings import Advice, Safety, Severity, Unread
from kdoctor.model.reach import MOST_IN_A_NOTE
from kdoctor.model.refs import Location, ObjectRef
from kdoctor.model.rules import Ignore, InBaseline
from kdoctor.model.snapshot import Cluster
from kdoctor.model.version import VERSION
from kdoctor.model.words import some
from kdoctor.output.footnotes import notes
from kdoctor.output.lines import printable, without_ci_commands


class _Public(msgspec.Struct, rename="camel", kw_only=True):
    pass


P = TypeVar("P", bound=_Public)


class Fix(_Public, kw_only=True):
    """A repair."""

    safety: Safety
    summary: str
    command: str | None
    reversible: bool
    notes: tuple[str, ...]
    reach: tuple[ObjectRef, ...] = ()


class Finding(_Public):
    """One fault on one object."""

    id: str
    check: str
    code: str
    severity: Severity
    object: ObjectRef
    message: str
    evidence: tuple[str, ...]
    location: Location | None
    caused_by: tuple[str, ...]
    details: dict[str, Any]
    fix: Fix | None
    advice: tuple[Advice, ...]


class IgnoredFinding(Finding):
    """A finding that a rule of the configuration, or the baseline, silences."""

    reason: str
    until: date | None
    baseline: bool


class Untested(_Public):
    """A dry run that could not be made, or a read that is not needed. The run stays complete."""

    object: ObjectRef
    reason: str
    message: str


class Step(Fix, kw_only=True):
    """A step of `fix` or `undo`."""

    finding: str
    object: ObjectRef
    status: plan.Status
    reason: str
    backup: str | None
    command_for_all: str | None = None


class Report(_Public):
    """What kdoctor check, why, fix and undo print as JSON or YAML."""

    schema_version: Literal[1]
    generated_at: datetime
    kdoctor_version: str
    cluster: Cluster
    complete: bool
    findings: list[Finding]
    unread: tuple[Unread, ...]
    untested: tuple[Untested, ...]
    ignored: list[IgnoredFinding]
    checks: list[str]
    skipped: tuple[str, ...]
    excluded: tuple[str, ...]
    examined: tuple[str, ...]
    notes: tuple[str, ...]
    passed: tuple[str, ...]
    installations: tuple[report.Verdict, ...] | msgspec.UnsetType = msgspec.UNSET
    steps: list[Step] | msgspec.UnsetType = msgspec.UNSET
    run: str | msgspec.UnsetType | None = msgspec.UNSET


def document(
    source: report.Report, steps: Sequence[plan.Step] | None = None, run: str | None = None
) -> Any:
    questions = (f"Not tested: {each.message}" for each in source.untested if not each.object)
    public = Report(
        schema_version=1,
        generated_at=source.generated_at,
        kdoctor_version=VERSION,
        cluster=source.cluster,
        complete=source.complete,
        findings=[_copy(Finding, each, fix=_fix(each.fix)) for each in source.findings],
        unread=source.unread,
        untested=tuple(_copy(Untested, each) for each in source.untested if each.object),
        ignored=[_ignored(each, rule) for each, rule in source.ignored],
        checks=[check.name for check in source.checks],
        skipped=source.skipped,
        excluded=source.excluded,
        examined=source.examined,
        notes=(*notes(source), *questions, *source.not_done, *_elsewhere(source)),
        passed=source.passed,
    )
    if source.installations is not None:
        public.installations = source.installations
    if steps is not None:
        public.steps = list(_steps(steps))
        public.run = run
    try:
        return msgspec.json.decode(msgspec.json.encode(public))
    except UnicodeEncodeError:  # A file's name need not be UTF-8. It is spelled as in text.
        text = json.dumps(msgspec.to_builtins(public), ensure_ascii=False)
        return json.loads(re.sub("[\ud800-\udfff]", lambda each: f"\\{printable(each[0])}", text))


def _elsewhere(source: report.Report) -> Iterator[str]:
    if source.elsewhere:
        objects = some(dict.fromkeys(each.object for each in source.elsewhere))
        command = source.later_command or source.next_command
        yield f"Also found, outside this run: {objects}." + (f" Next: {command}" if command else "")


def fleet_document(fleet: report.Fleet) -> Any:
    failures = fleet.unreachable.items()
    return {
        "schemaVersion": 1,
        "reports": list(map(document, fleet.reports)),
        "unreachable": [{"context": context, "message": why} for context, why in failures],
    }


def as_json(data: Any) -> str:
    # ASCII only, so that no character in a name can act on a terminal.
    return without_ci_commands(json.dumps(data, indent=2), "\\u{:04x}") + "\n"


class _Dumper(yaml.CSafeDumper):
    def represent_text(self, text: str) -> yaml.ScalarNode:
        # Only in double quotes can a character be escaped.
        style = '"' if re.search(r"##|(^|\s)::", text) else None
        return self.represent_scalar("tag:yaml.org,2002:str", text, style)


_Dumper.add_representer(str, _Dumper.represent_text)
# Strings to PyYAML, but booleans or numbers to other readers. This gets them quoted.
_Dumper.add_implicit_resolver("!ambiguous", re.compile(r"[yYnN]$|[-+.]?\d[\w.+-]*$"), None)


def as_yaml(data: Any) -> str:
    return without_ci_commands(yaml.dump(data, Dumper=_Dumper, sort_keys=False, width=1000))


def _ignored(finding: findings.Finding, rule: Ignore) -> IgnoredFinding:
    why = {"reason": rule.reason, "until": rule.until, "baseline": isinstance(rule, InBaseline)}
    return _copy(IgnoredFinding, finding, fix=_fix(finding.fix), **why)


def _fix(fix: findings.Fix | None) -> Fix | None:
    return _public_fix(fix) if fix else None


def _public_fix(fix: findings.Fix, most_finishing: int | None = MOST_IN_A_NOTE) -> Fix:
    reach = *fix.reach.taken, *fix.reach.finishing[:most_finishing], *fix.reach.following
    return _copy(Fix, fix, notes=fix.all_notes(MOST_IN_A_NOTE), reach=reach)


def _steps(steps: Sequence[plan.Step]) -> Iterator[Step]:
    """A namespace's whole content can wait for each of its pods. It is listed in full once."""
    listed = set()
    for step in steps:
        most = MOST_IN_A_NOTE if step.fix.reach.finishing in listed else None
        listed.add(step.fix.reach.finishing)
        yield _copy(Step, step, **msgspec.structs.asdict(_public_fix(step.fix, most)))


def _copy(public: type[P], internal: object, **given: Any) -> P:
    """The public type's fields, taken from the internal value unless they are given."""
    names = (name for name in public.__struct_fields__ if name not in given)
    return public(**{name: getattr(internal, name) for name in names}, **given)
