"""What `why` may say of admission when it has found no cause."""

from collections.abc import Iterator, Sequence

from kdoctor.model.findings import Finding, Untested
from kdoctor.model.operations import Write
from kdoctor.model.queries import DryRun
from kdoctor.model.snapshot import Snapshot
from kdoctor.operations import DeleteObject
from kdoctor.resources.subject import subject_entry


def ruled_out(snapshot: Snapshot, said: Sequence[Finding | Untested]) -> Iterator[str]:
    untested = (each.object for each in said if isinstance(each, Untested))
    untried = any(ref and ref.kind.endswith("WebhookConfiguration") for ref in untested)
    probes = (snapshot.trial(each) for each in snapshot.dry_runs if isinstance(each.change, Write))
    if not (untried or any(each.outcome in ("forbidden", "untested") for each in probes)):
        yield "webhooks that do not answer"
    entry = subject_entry(snapshot)
    deletion = DryRun(DeleteObject(entry.ref)) if entry else None
    if deletion and snapshot.asked(deletion) and snapshot.trial(deletion).outcome == "accepted":
        yield "a refusal of the delete request"
