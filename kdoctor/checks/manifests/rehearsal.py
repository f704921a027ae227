"""What a throwaway API server says to the manifests, and to the live objects of their CRDs."""

from collections.abc import Iterator

from kdoctor.checks.manifests.apply.cures import cure_for
from kdoctor.checks.manifests.apply.dry_runs import is_judged
from kdoctor.checks.manifests.input.incoming import applier_of, incoming_by_key
from kdoctor.checks.manifests.input.placing import Incoming, is_update
from kdoctor.checks.manifests.replay import comparison, rehearsed, troubles
from kdoctor.model.check import Code
from kdoctor.model.findings import Blocker, Finding, Passed, Result, Untested
from kdoctor.model.grouping import grouped
from kdoctor.model.rehearsal import Rehearsed, Replayed
from kdoctor.model.snapshot import Snapshot
from kdoctor.model.words import count, quoted, some

CODES = {
    "manifest-rehearsal-refused": Code(
        "A throwaway API server refuses to create the object, or drops one of its fields. If it "
        "exists already, a refusal is a warning: an update may pass, but it cannot be "
        "created again.",
        "Correct what the evidence quotes.",
    ),
    "manifest-rehearsal-warning": Code(
        "A throwaway API server accepts the manifest with a warning.",
        "Change the manifest as the warning says.",
    ),
}
_REFUSED = "manifest-rehearsal-refused"


def run(snapshot: Snapshot) -> Iterator[Result]:
    if not (rehearsal := rehearsed(snapshot)):
        return
    items = incoming_by_key(snapshot)
    for said, new in troubles(rehearsal, "manifest"):
        item = items[said.ref.key]
        # The cluster's own answer counts, for all but what the target's version adds.
        is_other_version = bool(comparison(snapshot, rehearsal, True))
        if not is_judged(snapshot, item):
            yield from _of_manifest(snapshot, rehearsal, item, said, new)
        elif is_other_version:
            yield from _of_manifest(snapshot, rehearsal, item, new, new)
    refused = [said for said, _ in troubles(rehearsal, "live object") if said.refusal]
    crds = {i.crd.group_kind: i for i in items.values() if i.crd}
    for kind, those in grouped(refused, lambda each: each.ref.key[:2]).items():
        yield _of_live_objects(crds[kind], those)
    tried = [each for each in rehearsal.objects if each.is_tried]
    for each in tried:
        has_gap = each.origin == "manifest" and each.untested
        if has_gap and not is_judged(snapshot, items[each.ref.key]):
            yield Untested(each.ref, "untested", each.untested)
    by_origin = grouped(tried, lambda each: each.origin)
    for origin in ("manifest", "live object"):
        those = by_origin.get(origin, [])
        in_full = sum(not each.untested for each in those)
        if in_full and not any(each.refusal or each.dropped for each in those):
            yield Passed(f"A real 1.{rehearsal.minor} API server accepts {count(in_full, origin)}.")


def _of_manifest(
    snapshot: Snapshot, rehearsal: Rehearsed, item: Incoming, said: Replayed, new: Replayed
) -> Iterator[Finding]:
    on = f"Kubernetes 1.{rehearsal.minor}"
    if said.refusal:
        exists = is_update(snapshot, item)
        yield item.finding(
            _REFUSED,
            "warning" if exists else "error",
            f"could not be created again on {on}" if exists else f"would be refused by {on}",
            said.refusal,
            *comparison(snapshot, rehearsal, bool(new.refusal)),
            details={"faults": [f"{path}: {problem}" for path, problem in said.cause.fields]},
            fix=cure_for(snapshot, item, said.cause),
        )
    if said.dropped:
        yield item.finding(
            _REFUSED,
            "error" if applier_of(snapshot, item).strict or rehearsal.at_own_version else "warning",
            f"would lose {some(said.dropped)} on {on}, which does not keep such a field",
            *comparison(snapshot, rehearsal, bool(new.dropped)),
            details={"fields": list(said.dropped)},
            fix=cure_for(snapshot, item, "unknown field"),
        )
    for number, warning in enumerate(said.warnings):
        yield item.finding(
            "manifest-rehearsal-warning",
            "warning",
            f"gets a warning from {on}: {quoted(warning)}",
            *comparison(snapshot, rehearsal, warning in new.warnings),
            part=f"rehearsal:{number}",
            details={"cause": warning},
        )


def _of_live_objects(crd: Incoming, refused: list[Replayed]) -> Finding:
    return crd.finding(
        _REFUSED,
        "warning",
        f"would refuse to create {count(len(refused), 'live object')} again",
        *(f"{each.ref}: {_without_values(each, crd)}" for each in refused[:4]),
        part="rehearsal:live",
        details={"objects": [str(each.ref) for each in refused[:100]]},
        blocked_by=(Blocker(crd.ref, "manifest-crd-rejects-objects"),),
        fix=CODES[_REFUSED].fix,
    )


def _without_values(said: Replayed, crd: Incoming) -> str:
    """The fields that it names, and those words of it that stand in the CRD's own rules."""
    faults = [f"{path}: {kind}" for path, kind in said.cause.fields if path != "<nil>"]
    own = [each for each in dict.fromkeys(_rule_texts(crd.manifest.body)) if each in said.refusal]
    return ", ".join([*dict.fromkeys(faults), *map(quoted, own)]) or "it is invalid"


def _rule_texts(node: object) -> Iterator[str]:
    if isinstance(node, dict) and isinstance(node.get("rule"), str):
        yield str(node.get("message") or node["rule"])
    for each in node.values() if isinstance(node, dict) else node if isinstance(node, list) else ():
        yield from _rule_texts(each)
