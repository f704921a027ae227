"""What the server says to each manifest, in a dry run."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from kdoctor.checks.manifests.crd_schemas import schema_errors
from kdoctor.evidence.incoming import Incoming, incoming, live_metadata
from kdoctor.evidence.namespaces import is_missing
from kdoctor.evidence.refusals import refuser
from kdoctor.model.check import Code
from kdoctor.model.findings import Finding, Severity
from kdoctor.model.operations import Verb, Write
from kdoctor.model.queries import DryRun, Trial
from kdoctor.model.snapshot import Snapshot
from kdoctor.model.words import count, some

CODES = {
    "manifest-rejected": Code(
        "The API server, a webhook or an admission policy rejects the manifest.",
        "Correct the manifest. The evidence quotes the reason.",
    ),
    "manifest-untested": Code(
        "The server could not be asked, because the dry run is forbidden or the run is offline. "
        "Only static checks were made.",
        "Run the check against the cluster, with the rights of whoever applies the manifests.",
    ),
    "manifest-not-tried": Code(
        "The manifests bring this object's CRD or API with them, so the server "
        "cannot judge it yet.",
        "Nothing. To have it judged, apply the CRDs first and check again.",
    ),
}
_STAND_IN = "default"  # for a namespace that the manifests create
_SERVER_SET = ("namespace", "uid", "resourceVersion", "managedFields", "creationTimestamp")
_LACKS = re.compile(r'"([^"]+)" not found|no \w+ with name (\S+) was found')


def follow_up(snapshot: Snapshot, items: list[Incoming]) -> Iterator[DryRun]:
    for item in items:
        for query in _attempts(snapshot, item):
            yield query
            if not snapshot.asked(query) or snapshot.trial(query).outcome != "refused":
                break


def run(snapshot: Snapshot, items: list[Incoming]) -> Iterator[Finding]:
    untested = []
    for item in items:
        trials = [snapshot.trial(q) for q in _attempts(snapshot, item) if snapshot.asked(q)]
        if trials and trials[0].outcome == "refused" and trials[-1].outcome != "accepted":
            yield from _rejected(snapshot, item, trials[0])
        elif trials and trials[-1].outcome != "accepted":
            untested.append((item, trials[0].message))
            if errors := list(schema_errors(item)):
                yield item.finding(
                    "manifest-rejected", "error", "would be rejected, by a static check", *errors
                )
    if untested:
        says = "got only static checks: no dry run was possible"
        yield _summary(
            "manifest-untested", "warning", [i for i, _ in untested], says, untested[0][1]
        )
    if early := [item for item in items if item.brings_its_api]:
        says = "cannot be dry-run before the manifests' own CRDs or APIs are applied"
        yield _summary("manifest-not-tried", "info", early, says)


def _attempts(snapshot: Snapshot, item: Incoming) -> list[DryRun]:
    """An apply; and should that be refused, a replacement.

    An apply keeps fields that the real owner's upgrade would drop, and a replacement drops
    defaults that an upgrade would keep. Either can be refused wrongly, but rarely both.
    """
    if item.brings_its_api:
        return []
    elsewhere = is_missing(snapshot, item.ref.namespace)
    target = replace(item.ref, namespace=_STAND_IN) if elsewhere else item.ref
    live = live_metadata(snapshot, item)

    def attempt(verb: Verb, **metadata: str) -> DryRun:
        own = {k: v for k, v in item.manifest.body["metadata"].items() if k not in _SERVER_SET}
        body = {**item.manifest.body, "metadata": own | metadata}
        return DryRun(Write(verb, target, body, version=item.manifest.version))

    if elsewhere or item.always_created:
        return [attempt("create")]
    return [
        attempt("apply"),
        *([attempt("update", resourceVersion=live.resource_version)] if live else []),
    ]


def _rejected(snapshot: Snapshot, item: Incoming, trial: Trial) -> Iterator[Finding]:
    lacking = {name for match in _LACKS.findall(trial.message) for name in match}
    if (
        lacking & {other.ref.name for other in incoming(snapshot)}
        or "already exists" in trial.message
    ):
        return  # the manifests create what it lacks, or Helm replaces it
    if item.resource is None:
        return
    who = refuser(snapshot, trial, item.resource)
    if is_missing(snapshot, item.ref.namespace) and (who.blocker or trial.status in (403, 404)):
        return  # policies and quotas of the stand-in namespace say nothing about the real one
    code = "manifest-dead-webhook" if who.dead else "manifest-rejected"
    finding = item.finding(code, "error", f"would be rejected by {who.name}", trial.message)
    yield replace(finding, blocked_by=(who.blocker,) if who.dead and who.blocker else ())


def _summary(
    code: str, severity: Severity, items: list[Incoming], says: str, *evidence: str
) -> Finding:
    finding = items[0].finding(code, severity, says, some(item.ref for item in items), *evidence)
    return replace(finding, message=f"{count(len(items), 'manifest')} {says}.")
