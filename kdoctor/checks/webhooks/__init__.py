"""Admission and conversion webhooks that do not answer."""

from collections.abc import Iterator, Sequence

from kdoctor.checks.webhooks import admission, conversion, deletes, expiry
from kdoctor.facts.admission.matching import admission_webhooks
from kdoctor.model.check import Check
from kdoctor.model.findings import Finding, Result, Untested
from kdoctor.model.operations import Write
from kdoctor.model.queries import DryRun
from kdoctor.model.snapshot import Snapshot, all_of
from kdoctor.model.words import count
from kdoctor.operations import DeleteObject
from kdoctor.resources.crds import CRDS
from kdoctor.resources.namespaces import NAMESPACES
from kdoctor.resources.subject import subject_entry
from kdoctor.resources.webhooks import ADMISSION_INPUTS


def run(snapshot: Snapshot) -> list[Result]:
    found = all_of([admission.run(snapshot), conversion.run(snapshot), deletes.run(snapshot)])
    broken = {each.object for each in found if isinstance(each, Finding)}
    return [*found, *expiry.run(snapshot, broken)]


def _ruled_out(snapshot: Snapshot, said: Sequence[Finding | Untested]) -> Iterator[str]:
    untested = (each.object for each in said if isinstance(each, Untested))
    untried = any(ref and ref.kind.endswith("WebhookConfiguration") for ref in untested)
    probes = (snapshot.trial(each) for each in snapshot.dry_runs if isinstance(each.change, Write))
    if not (untried or any(each.outcome in ("forbidden", "untested") for each in probes)):
        yield "webhooks that do not answer"
    entry = subject_entry(snapshot)
    deletion = DryRun(DeleteObject(entry.ref)) if entry else None
    if deletion and snapshot.asked(deletion) and snapshot.trial(deletion).outcome == "accepted":
        yield "a refusal of the delete request"


CHECK = Check(
    name="webhooks",
    summary="Admission and conversion webhooks that do not answer, what each blocks, and CAs that "
    "are about to expire.",
    codes=admission.CODES | conversion.CODES | deletes.CODES | expiry.CODES,
    inputs=(*ADMISSION_INPUTS, CRDS, NAMESPACES),
    shown_by_why=deletes.CODES,
    explains=lambda _: admission.CODES | conversion.CODES,
    reads_dry_runs=True,
    run=run,
    examined=lambda snapshot: count(len(admission_webhooks(snapshot)), "admission webhook"),
    rules_out=_ruled_out,
)
