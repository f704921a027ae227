"""Shares a report's findings out among the installations, for the table that opens it."""

import re
from collections.abc import Iterator
from dataclasses import replace

from msgspec import structs

from kdoctor.gitops.comparison import Difference
from kdoctor.gitops.flux.substitution import STAND_IN
from kdoctor.gitops.kinds import written
from kdoctor.gitops.locations import Locator
from kdoctor.gitops.survey import Survey
from kdoctor.model.findings import LinkedFinding, Untested
from kdoctor.model.refs import BUILT_IN_GROUPS, Key, ObjectRef
from kdoctor.model.report import VERDICTS, Report, Verdict

_MAY_COME = "{objects}, whose CRD or namespace may come with what was not rendered."
_MADE_UP = "{objects}, in which a variable or a value is not known."


def with_verdicts(report: Report, survey: Survey, differences: list[Difference]) -> Report:
    locator, index = Locator(survey), _Index(differences)
    by_installation: dict[Difference, list[LinkedFinding]] = {each: [] for each in differences}
    findings, untested = [], []
    has_unrendered = any(each.after.error and each.action == "install" for each in differences)
    for finding in report.findings:
        owners, key = index.owners_of(finding)
        manifest = owners[0].objects.get(key) if owners and key else None
        if manifest and _is_about_a_stand_in(finding, manifest.body):
            untested.append(
                Untested(finding.object, "unrendered", "a value is not known", _MADE_UP)
            )
            continue
        if has_unrendered and _may_be_brought(finding):
            untested.append(Untested(finding.object, "unrendered", finding.message, _MAY_COME))
            continue
        is_changed = not (manifest and key) or owners[0].is_changed(key)
        place = (
            locator.of(owners[0].ref, manifest, is_changed, _subject(finding)) if owners else None
        )
        findings.append(structs.replace(finding, location=place))
        for each in owners:
            by_installation[each].append(finding)
    names = {each: {written(each.ref), each.ref.argument} for each in differences}
    unread = {each.resource for each in report.unread}
    concerns_all = bool(unread.difference(*names.values()))
    # The checks know which of the dropped objects their tool keeps.
    every = (*report.findings, *(each for each, _ in report.ignored))
    doomed = {name for each in every for name in each.details.get("deletes", ())}
    verdicts = (
        _verdict(survey, each, those, concerns_all or bool(names[each] & unread), doomed)
        for each, those in by_installation.items()
    )
    return replace(
        report,
        findings=tuple(findings),
        untested=(*report.untested, *untested),
        installations=tuple(verdicts),
        examined=(),  # the table says it
    )


def is_about_the_unchanged(finding: LinkedFinding, differences: list[Difference]) -> bool:
    key = finding.object.key
    return any(
        own in each.objects and not each.is_changed(own)
        for each in differences
        for own in each.objects
        if (own[1], own[3]) == (key[1], key[3])
    )


class _Index:
    def __init__(self, differences: list[Difference]) -> None:
        self._all = differences
        self._by_name: dict[tuple[str, str, str], list[tuple[Difference, Key]]] = {}
        for has_it_now in (True, False):
            for each in differences:
                for key in (
                    each.objects if has_it_now else (each.old_keys or set()) - each.objects.keys()
                ):
                    self._by_name.setdefault((*key[:2], key[3]), []).append((each, key))

    def owners_of(self, finding: LinkedFinding) -> tuple[list[Difference], Key | None]:
        """With the object's key. A live object that is hurt may belong to none of them."""
        ref = finding.object
        itself = [
            each for each in self._all if each.ref.key == ref.key or written(each.ref) == ref.name
        ]
        if itself and not finding.location:
            return itself, None
        alike = self._by_name.get((ref.group, ref.kind, ref.name), [])
        holders = [pair for pair in alike if ref.namespace in (None, pair[1][2])]
        words = " ".join((finding.message, *finding.evidence))
        if not finding.location:
            named = [e for e in self._all if re.search(rf"{re.escape(str(e.ref))}(?![\w-])", words)]
            if named:
                return sorted(named, key=lambda each: each.action != "remove"), None
        if holders:
            return [holders[0][0]], holders[0][1]
        is_apart = finding.severity == "info" or finding.check == "upgrade"  # as of a node
        return ([] if is_apart else self._all), None


def _subject(finding: LinkedFinding) -> str:
    """The name of the first object that it says is deleted, or else of its own."""
    first = next(iter(finding.details.get("deletes", ())), finding.object.name)
    return re.split("[ /]", first)[-1]


def _may_be_brought(finding: LinkedFinding) -> bool:
    is_custom = finding.object.group not in BUILT_IN_GROUPS
    lacks_a_crd = finding.code == "manifest-kind-not-served" and is_custom
    return lacks_a_crd or finding.code == "manifest-namespace-missing"


def _is_about_a_stand_in(finding: LinkedFinding, body: object) -> bool:
    def fields(node: object, key: str) -> Iterator[str]:
        if isinstance(node, dict | list):
            for name, each in node.items() if isinstance(node, dict) else ((key, e) for e in node):
                yield from fields(each, name)
        elif STAND_IN in str(node):
            yield key

    words = " ".join((finding.message, *finding.evidence))
    own = {each for each in fields(body, "") if each != "name"}
    is_named = any(re.search(rf"\w\.{re.escape(each)}\b", words) for each in own)
    return bool(finding.location) and (
        is_named or (bool(own) and STAND_IN in " ".join(finding.evidence))
    )


def _verdict(
    survey: Survey,
    each: Difference,
    own: list[LinkedFinding],
    is_unread: bool,
    doomed: set[str],
) -> Verdict:
    states = {*(finding.severity for finding in own), "unread" if is_unread else "ok"}
    verdict = Verdict(
        installation=written(each.ref),
        cluster=survey.label or None,
        action=each.action,
        old_version=each.versions[0] or None,
        new_version=each.versions[1] or None,
        verdict=next(word for word in VERDICTS if word in states),
    )
    if each.after.error or each.old_keys is None:
        return verdict
    dropped = each.old_keys - each.objects.keys()
    spellings = ((ObjectRef(*key), ObjectRef(key[0], key[1], None, key[3])) for key in dropped)
    applied = {
        key for key, e in each.objects.items() if not (each.after.skips_crds and e.from_crds_folder)
    }
    kept = applied & each.old_keys
    return structs.replace(
        verdict,
        added=len(applied - each.old_keys),
        changed=sum(map(each.is_changed, kept)) if each.before or not kept else None,
        deleted=sum(not doomed.isdisjoint(map(str, pair)) for pair in spellings),
    )
