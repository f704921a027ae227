"""What applying the manifests deletes although they have it, and whom that hurts."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from kdoctor.checks.manifests.input.incoming import applier_of, applier_of_part
from kdoctor.checks.manifests.input.placing import Incoming, live_metadata
from kdoctor.checks.manifests.input.replaced import Part, parts, replaced_by
from kdoctor.checks.manifests.pruning.dropped import is_doomed
from kdoctor.checks.manifests.pruning.recreated import (
    Deletion,
    deleted_by_applying,
    is_a_usual_hook,
    removal_by_applying,
    removal_of,
)
from kdoctor.checks.uninstall.data import destroyed, is_grave
from kdoctor.facts.deletion.simulation import Removal, takers
from kdoctor.facts.installations.helm import releases as helm
from kdoctor.facts.installations.helm.applying import DELETING_ON_NEW_VERSION, is_kept_by_helm
from kdoctor.model.check import Code
from kdoctor.model.findings import Finding, Fix, Result
from kdoctor.model.grouping import grouped, reach
from kdoctor.model.refs import Key, named
from kdoctor.model.snapshot import Snapshot
from kdoctor.model.words import count, some
from kdoctor.resources.data_kinds import holds_data

CODES = {
    "manifest-recreates": Code(
        "The tool deletes the live object although the manifests have it: it is a hook, or the "
        "tool is told to force the change. What the object owns goes with it.",
        "Nothing, if it may be gone for a moment. Lost data has a finding of its own.",
    ),
}
# These come while the tool applies, and not before it begins.
_FAILURES = (
    "manifest-rejected",
    "manifest-conflict",
    "manifest-dead-webhook",
    "manifest-hook-exists",
    "manifest-drops-stored-version",
    "manifest-too-large",
)


def run(snapshot: Snapshot) -> Iterator[Finding]:
    for part in parts(snapshot):
        yield from _with_new_versions(snapshot, part)
    if not (removal := removal_by_applying(snapshot)):
        return
    causes = _causes(snapshot, removal)
    losses = [_as_a_loss(each, causes[each.object.key]) for each in destroyed(snapshot, removal)]
    yield from losses
    told = {each.object.key for each in losses}
    for keys in grouped(causes, lambda key: id(causes[key].item)).values():
        cause = causes[keys[0]]
        back = {cause.item.ref.key} if cause.comes_back else set()
        yield cause.item.finding(
            "manifest-recreates" if cause.comes_back else "manifest-removes",
            "info",
            "",
            *(cause.evidence if told.isdisjoint(keys) else ()),
            message=f"{cause.why[0].upper()}{cause.why[1:]}.",
            details={"deletes": named({*keys} - back), "recreates": named(back)},
        )


def after_a_failure(snapshot: Snapshot, found: Iterable[Result]) -> Iterator[Finding]:
    """A tool may answer a refusal by deleting all, what the release has gained, or hooks."""
    errors = (e for e in found if isinstance(e, Finding) and e.severity == "error")
    refused = {each.object.key for each in errors if each.code in _FAILURES}
    for part in parts(snapshot):
        if not (first := next((each for each in part.items if each.ref.key in refused), None)):
            continue
        if not (doomed := [e.ref.key for e in part.items if _goes_after_a_failure(snapshot, e)]):
            continue
        applier = applier_of_part(snapshot, part)
        remedy = applier.after_a_failure
        does = f"{remedy} the release" if remedy else f"deletes the hook {some(named(doomed))}"
        says = f"would be rejected, and {applier.title} then {does}"
        cure = Fix.manual(f"Correct {first.ref} before you apply this")
        cause = Deletion(first, f"{first.ref} {says}", cure, comes_back=False)
        removal = removal_of(snapshot, doomed)
        harms = (e for e in destroyed(snapshot, removal) if not is_doomed(snapshot, e.object.key))
        yield from (_as_a_loss(each, cause) for each in harms)
        details = {"deletes": named(removal.doomed)}
        yield first.finding("manifest-removes", "info", says, part="failure", details=details)


def _goes_after_a_failure(snapshot: Snapshot, item: Incoming) -> bool:
    applier, old = applier_of(snapshot, item), replaced_by(snapshot, item)
    if not live_metadata(snapshot, item):
        return False
    if applier.hook:
        return applier.hook.deleted_on_failure and not is_a_usual_hook(snapshot, item)
    if item.is_outside_its_release or not applier.after_a_failure:
        return False
    if applier.after_a_failure == "rolls back" and old and item.ref.key in old.members:
        return False
    return not is_kept_by_helm(item.manifest.marks("annotations"))


def _causes(snapshot: Snapshot, removal: Removal) -> dict[Key, Deletion]:
    """For each object that goes, the nearest one that the tool deletes."""
    deletions, above = deleted_by_applying(snapshot), takers(snapshot, removal)
    return {
        key: next((deletions[e] for e in chain if e in deletions), next(iter(deletions.values())))
        for key in removal.doomed
        for chain in [reach([key], lambda each: above.get(each, ()))]
    }


def _as_a_loss(harm: Finding, cause: Deletion) -> Finding:
    """It is certain, even if the manifests are only a part of their installation."""
    return replace(
        harm,
        code="manifest-destroys-data",
        severity="error" if is_grave(harm) else harm.severity,
        evidence=(cause.why, *cause.evidence, *harm.evidence),
        location=cause.item.manifest.location,
        fix=cause.cure,
    )


def _with_new_versions(snapshot: Snapshot, part: Part) -> Iterator[Finding]:
    """A release shows that Helm 4 applies it, but not which one."""
    applier = applier_of_part(snapshot, part)
    is_by_helm_4 = applier.tool == "helm" and applier.server_side and not applier.run_by
    record = part.installation.record if part.installation and is_by_helm_4 else None
    if not (record and (release := helm.stored_in(snapshot, record))):
        return
    was = {helm.object_ref(snapshot, release, e).key: e.api_version for e in release.templated}
    moved = [e for e in part.items if was.get(e.ref.key) not in (None, e.manifest.api_version)]
    if moved:
        matters = any(holds_data(e.ref) or not (e.resource and e.resource.built_in) for e in moved)
        yield moved[0].finding(
            "manifest-removes",
            "warning" if matters else "info",
            "",
            some(each.ref for each in moved),
            part="version",
            message=f"The apiVersion of {count(len(moved), 'object')} changes, at which "
            f"{DELETING_ON_NEW_VERSION} delete an object, with all that it owns.",
            fix=Fix.manual("Upgrade the release with a later Helm"),
        )
