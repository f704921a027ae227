"""What the server would say to a manifest that gets no dry run, as far as reading can tell."""

from typing import NamedTuple

from kdoctor.checks.manifests.apply.cures import cure_for
from kdoctor.checks.manifests.input.incoming import applier_of
from kdoctor.checks.manifests.input.placing import Incoming, is_update, live_query
from kdoctor.checks.manifests.validation.live_comparison import SAVED_FIELDS, certain, compared
from kdoctor.checks.manifests.validation.metadata_rules import metadata_faults
from kdoctor.checks.manifests.validation.published_schemas import Validated, validated
from kdoctor.checks.manifests.validation.schemas import Fault
from kdoctor.facts.admission.matching import admission_webhooks, selects
from kdoctor.model.findings import Finding
from kdoctor.model.json_fields import KeyPath, show_path
from kdoctor.model.queries import Answer, OpenApi
from kdoctor.model.refs import join_api_version
from kdoctor.model.snapshot import Snapshot
from kdoctor.model.words import some
from kdoctor.resources.volumes import SCALED_SETS
from kdoctor.resources.webhooks import Verb, Webhook

_HAVE_POD_SPECS = ("Job", "Pod")


class Reading(NamedTuple):
    findings: list[Finding]
    lacks: str = ""  # the evidence that could not be had
    invalid: str = ""  # the first reason why the live object cannot be changed so

    @property
    def refuses(self) -> bool:
        return any(each.severity == "error" for each in self.findings)


def reading(snapshot: Snapshot, item: Incoming) -> Reading:
    # A type that the manifests define is not yet, or not quite, the one that is published.
    schema = Validated([], []) if item.brings_its_api else validated(snapshot, item)
    lacks = "" if schema else "the server's schema"
    faults, unknown = schema or Validated([], [])
    is_custom = bool(item.resource and item.resource.custom)
    faults = [*faults, *metadata_faults(item, is_custom)]
    changes: list[Fault] = []
    if is_update(snapshot, item):
        if comparison := compared(snapshot, item, faults):
            faults = comparison.faults
            invalid = {*unknown, *(each.path for each in faults)}
            changes = [each for each in comparison.changes if not _lies_in(each.path, invalid)]
        else:
            faults, lacks = certain(faults), lacks or "the live object"
    elif (live := live_query(snapshot, item)) and not snapshot.has(live):
        faults, lacks = certain(faults), lacks or "the live object"
    findings = _of_faults(snapshot, item, faults, unknown)
    if changes and not (Reading(findings).refuses or applier_of(snapshot, item).recreates):
        # A webhook may have made the pods differ from their manifest, as by rewriting images.
        hooks = _mutating_webhooks(snapshot, item) if item.ref.kind in _HAVE_POD_SPECS else []
        findings.append(_rejected(snapshot, item, _lines(changes), next(iter(hooks), None)))
    return Reading(findings, lacks, next(iter(_lines([*changes, *faults])), ""))


def read_evidence(snapshot: Snapshot) -> None:
    """What a snapshot file must hold for a `reading`, less aggregated APIs, which may hang."""
    types = [each for each in snapshot.discovery.resources if each.built_in or each.custom]
    api_versions = {join_api_version(each.group, v) for each in types for v in each.versions}
    snapshot.need(*map(OpenApi, sorted(api_versions)), *SAVED_FIELDS.values(), SCALED_SETS)
    has_no_v3 = snapshot.answer(OpenApi("v1")) == Answer()
    if has_no_v3:
        snapshot.need(OpenApi())


def _lies_in(path: KeyPath, others: set[KeyPath]) -> bool:
    return any(path[: length + 1] in others for length in range(len(path)))


def _lines(faults: list[Fault]) -> list[str]:
    return [f"{show_path(path) or 'it'} {says}" for path, says in faults]


def _of_faults(
    snapshot: Snapshot, item: Incoming, faults: list[Fault], unknown: list[KeyPath]
) -> list[Finding]:
    if applier_of(snapshot, item).strict:
        faults = [*faults, *(Fault(path, "is an unknown field") for path in unknown)]
    if lines := _lines(faults):
        # An operator's own webhook may fill in a field that its CRD requires.
        may_be_filled_in = item.resource and item.resource.custom and not certain(faults)
        hooks = _mutating_webhooks(snapshot, item) if may_be_filled_in else ()
        own = (h for h in hooks if any(item.ref.group in rule.api_groups for rule in h.rules))
        return [_rejected(snapshot, item, lines, next(own, None))]
    return [loss_of_fields(snapshot, item, unknown)] if unknown else []


def loss_of_fields(snapshot: Snapshot, item: Incoming, unknown: list[KeyPath]) -> Finding:
    says = f"would lose {some(map(show_path, unknown))}, which the server does not know"
    fix = cure_for(snapshot, item, "unknown field")
    return item.finding("manifest-server-warning", "warning", says, part="warning:0", fix=fix)


def _rejected(
    snapshot: Snapshot, item: Incoming, lines: list[str], unless: Webhook | None
) -> Finding:
    fix = cure_for(snapshot, item, lines[0])
    if unless:
        says = f"would be rejected, unless the mutating webhook {unless.name} corrects it"
        return item.finding("manifest-rejected", "warning", says, *lines, fix=fix)
    says = "would be rejected by the API server"
    return item.finding("manifest-rejected", "error", says, *lines, fix=fix)


def _mutating_webhooks(snapshot: Snapshot, item: Incoming) -> list[Webhook]:
    verb: Verb = "UPDATE" if is_update(snapshot, item) else "CREATE"
    entry = item.entry
    return [
        hook.webhook
        for hook in admission_webhooks(snapshot)
        if entry and hook.mutates and hook.webhook.covers(entry.resource, verb, "")
        if selects(snapshot, hook.webhook, entry)
    ]
