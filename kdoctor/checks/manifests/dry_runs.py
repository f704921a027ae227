"""What the server says to each manifest, in a dry run."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from kdoctor.analysis.admission.matching import admission_webhooks
from kdoctor.analysis.admission.refusals import Refuser, refuser, timed_out
from kdoctor.analysis.changes.incoming import Incoming, incoming, incoming_by_key, live_metadata
from kdoctor.checks.manifests.crd_schemas import has_same_schemas, schema_errors
from kdoctor.checks.manifests.obstacles import worth_a_dry_run
from kdoctor.model.check import Code
from kdoctor.model.findings import Finding, Severity
from kdoctor.model.operations import Verb, Write
from kdoctor.model.queries import DryRun, DryRunResult
from kdoctor.model.refs import Resource, crd_ref, namespace_ref
from kdoctor.model.snapshot import Snapshot, derived, for_each
from kdoctor.model.words import count, some
from kdoctor.resources.crds import crds_by_name
from kdoctor.resources.namespaces import is_missing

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
        "The object needs something that the manifests create or change, such as its CRD, so the "
        "server cannot judge it yet.",
        "Nothing. To have it judged, apply CRDs and namespaces first and check again.",
    ),
}
_STAND_IN = "default"  # for a namespace that the manifests create
_SERVER_SET = ("namespace", "uid", "resourceVersion", "managedFields", "creationTimestamp")
_LACKS = re.compile(r'([\w.]+) (?:"|with name )([^"\s]+)(?:" not found| was found)')
_PREAMBLE = re.compile(r"failed to create typed patch object( \(.*?\))?: ")
_EXISTS = 409


def run(snapshot: Snapshot) -> Iterator[Finding]:
    untested: dict[str, list[Incoming]] = {}
    too_early = []
    tried = for_each(lambda item: (item, _trials(snapshot, item)), worth_a_dry_run(snapshot))
    for item, trials in tried:
        if not trials:
            too_early.append(item)
        elif trials[-1].outcome == "accepted" or trials[0].status == _EXISTS:
            continue  # a name is found to be taken only after all else has passed
        elif trials[0].outcome != "refused":
            forbidden = trials[0].outcome == "forbidden"
            why = "you may not apply them" if forbidden else trials[0].message
            untested.setdefault(why, []).append(item)
            if errors := list(schema_errors(item)):
                yield item.finding("manifest-rejected", "error", "would be rejected", *errors)
        elif rejection := _rejection(snapshot, item, trials):
            yield rejection
        else:
            too_early.append(item)
    for why, those in untested.items():
        says = f"got static checks only, and no dry run: {why}"
        yield _summary("manifest-untested", "warning", those, says)
    if too_early:
        says = "cannot get a dry run until other manifests, such as CRDs, are applied"
        yield _summary("manifest-not-tried", "info", too_early, says)


def _trials(snapshot: Snapshot, item: Incoming) -> list[DryRunResult]:
    """None while the server knows the object's type by another schema, or not at all."""
    if item.brings_its_api and not _keeps_its_schema(snapshot, item.resource):
        return []
    trials = []
    for query in _writes(snapshot, item):
        trials.append(trial := snapshot.trial(query))
        if trial.outcome != "refused" or timed_out(trial):
            break
    return trials


@derived
def _keeps_its_schema(snapshot: Snapshot, resource: Resource | None) -> bool:
    """Whether the type's CRD exists already, and is applied again with the same schemas."""
    name = resource.name if resource else ""
    crd = incoming_by_key(snapshot).get(crd_ref(name).key)
    if not (crd and name in crds_by_name(snapshot) and crd in worth_a_dry_run(snapshot)):
        return False
    is_accepted = any(trial.outcome == "accepted" for trial in _trials(snapshot, crd))
    return is_accepted and has_same_schemas(snapshot, crd)


def _writes(snapshot: Snapshot, item: Incoming) -> list[DryRun]:
    """An apply; and should that be refused, a replacement.

    An apply keeps fields that the real owner's upgrade would drop, and a replacement drops
    defaults that an upgrade would keep. Either can be refused wrongly, but rarely both.
    """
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


def _rejection(snapshot: Snapshot, item: Incoming, trials: list[DryRunResult]) -> Finding | None:
    """None if the refusal may not hold once the other manifests are applied."""
    first = trials[0]
    if item.resource is None:
        return None
    who = refuser(snapshot, _writes(snapshot, item)[0], item.resource)
    if not who.dead and _lacks_another_manifest(snapshot, first):
        return None
    if is_missing(snapshot, item.ref.namespace) and not _holds_there(snapshot, item, first, who):
        return None
    code = "manifest-dead-webhook" if who.dead else "manifest-rejected"
    reasons = [first.message]
    # The apply's reason may be an artefact of merging, with the true one in the replacement's.
    differs = trials[-1].outcome == "refused" and trials[-1].message != first.message
    if differs and "immutable" not in first.message:
        reasons.append(f"as a replacement: {trials[-1].message}")
    reasons = [_PREAMBLE.sub("", reason) for reason in reasons]
    finding = item.finding(code, "error", f"would be rejected by {who.name}", *reasons)
    return replace(finding, blocked_by=(who.blocker,) if who.dead and who.blocker else ())


def _lacks_another_manifest(snapshot: Snapshot, trial: DryRunResult) -> bool:
    return any(
        name == other.ref.name and type_name.lower().startswith(other.ref.kind.lower())
        for type_name, name in _LACKS.findall(trial.message)
        for other in incoming(snapshot)
    )


def _holds_there(snapshot: Snapshot, item: Incoming, trial: DryRunResult, who: Refuser) -> bool:
    """Whether a refusal in the stand-in namespace says anything about the one to be created."""
    name = item.ref.namespace or ""
    namespace = incoming_by_key(snapshot)[namespace_ref(name).key]
    labels = namespace.manifest.marks("labels") | {"kubernetes.io/metadata.name": name}
    for hook in admission_webhooks(snapshot):
        if who.dead and hook.blocker == who.blocker:
            return hook.webhook.namespace_selector.matches(labels)
    return not who.blocker and trial.status not in (403, 404)  # else a policy or a quota


def _summary(code: str, severity: Severity, items: list[Incoming], says: str) -> Finding:
    finding = items[0].finding(code, severity, says, some(item.ref for item in items))
    return replace(finding, message=f"{count(len(items), 'manifest')} {says}.")
