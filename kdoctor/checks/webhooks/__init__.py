"""Admission and conversion webhooks that cannot be answered."""

from collections.abc import Iterator

from kdoctor.analysis.admission.matching import admission_webhooks
from kdoctor.checks.webhooks import admission, conversion, deletes
from kdoctor.model.check import Check
from kdoctor.model.findings import Result
from kdoctor.model.queries import Query
from kdoctor.model.snapshot import Snapshot
from kdoctor.model.words import count
from kdoctor.resources.crds import CRDS
from kdoctor.resources.namespaces import NAMESPACES
from kdoctor.resources.webhooks import ADMISSION_INPUTS

_PARTS = (admission, conversion, deletes)


def follow_up(snapshot: Snapshot) -> Iterator[Query]:
    for part in _PARTS:
        yield from part.follow_up(snapshot)


def run(snapshot: Snapshot) -> Iterator[Result]:
    for part in _PARTS:
        yield from part.run(snapshot)


CHECK = Check(
    name="webhooks",
    summary="Admission and conversion webhooks that cannot be answered, and what each blocks.",
    codes=admission.CODES | conversion.CODES | deletes.CODES,
    inputs=(*ADMISSION_INPUTS, CRDS, NAMESPACES),
    follow_up=follow_up,
    run=run,
    examined=lambda snapshot: count(len(admission_webhooks(snapshot)), "admission webhook"),
)
