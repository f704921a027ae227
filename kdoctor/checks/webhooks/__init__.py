"""Admission and conversion webhooks that do not answer."""

from kdoctor.checks.webhooks import admission, conversion, deletes
from kdoctor.checks.webhooks.ruled_out import ruled_out
from kdoctor.facts.admission.matching import admission_webhooks
from kdoctor.model.check import Check
from kdoctor.model.findings import Result
from kdoctor.model.snapshot import Snapshot, all_of
from kdoctor.model.words import count
from kdoctor.resources.crds import CRDS
from kdoctor.resources.namespaces import NAMESPACES
from kdoctor.resources.webhooks import ADMISSION_INPUTS


def run(snapshot: Snapshot) -> list[Result]:
    return all_of([admission.run(snapshot), conversion.run(snapshot), deletes.run(snapshot)])


CHECK = Check(
    name="webhooks",
    summary="Admission and conversion webhooks that do not answer, and what each blocks.",
    codes=admission.CODES | conversion.CODES | deletes.CODES,
    inputs=(*ADMISSION_INPUTS, CRDS, NAMESPACES),
    shown_by_why=deletes.CODES,
    reads_dry_runs=True,
    run=run,
    examined=lambda snapshot: count(len(admission_webhooks(snapshot)), "admission webhook"),
    rules_out=ruled_out,
)
