"""What the target's own API server says to the cluster's CRDs and Helm releases."""

from collections.abc import Iterator

from kdoctor.checks.manifests.replay import comparison, rehearsed, replays_the_cluster, troubles
from kdoctor.model.check import Code
from kdoctor.model.findings import Finding, Passed, Result, Severity, Untested
from kdoctor.model.rehearsal import Origin, Rehearsed, Replayed
from kdoctor.model.snapshot import Snapshot
from kdoctor.model.words import count, quoted, some

CODES = {
    "rehearsal-refused": Code(
        "The target's API server refuses to create this object, or drops one of its fields. The "
        "object outlasts the upgrade, but cannot be installed again or restored, and an update to "
        "it may be refused.",
        "Correct what the evidence quotes, in the chart or the manifest, before the upgrade.",
    ),
    "rehearsal-warning": Code(
        "The target's API server accepts this object with a warning, as for a field that no "
        "longer works.",
        "Change what the warning names before the upgrade.",
    ),
}
_ORIGINS: tuple[Origin, ...] = ("live CRD", "release")


def run(snapshot: Snapshot) -> Iterator[Result]:
    if not (replays_the_cluster(snapshot) and (rehearsal := rehearsed(snapshot))):
        return
    news = [new for _, new in troubles(rehearsal, *_ORIGINS)]
    yield from (finding for each in news for finding in _findings(snapshot, rehearsal, each))
    own = [each for each in rehearsal.objects if each.origin in _ORIGINS]
    in_full = []
    for each in own:
        if why := each.untested if each.is_tried else "nothing serves its type in the rehearsal":
            yield Untested(each.ref, "untested", why)
        else:
            in_full.append(each)
    if in_full and not any(each.refusal or each.dropped or each.warnings for each in news):
        crds = sum(each.origin == "live CRD" for each in in_full)
        others = count(len(in_full) - crds, "object")
        yield Passed(
            f"A real 1.{rehearsal.minor} API server finds no new problem in {count(crds, 'CRD')} "
            f"and {others} of Helm releases."
        )


def _findings(snapshot: Snapshot, rehearsal: Rehearsed, said: Replayed) -> Iterator[Finding]:
    on = f"Kubernetes 1.{rehearsal.minor}"
    whose = f" of the Helm release {said.release}" if said.release else ""

    def finding(code: str, severity: Severity, part: str, says: str, *evidence: str) -> Finding:
        return Finding(
            code=code,
            severity=severity,
            object=said.ref,
            part=part,
            message=f"{said.ref}{whose} {says}.",
            evidence=(*evidence, *comparison(snapshot, rehearsal, is_new=True)),
            details={"release": said.release or None, "cause": " ".join((says, *evidence))},
            fix=CODES[code].fix,
        )

    if said.refusal:
        says = f"could not be created again on {on}"
        yield finding("rehearsal-refused", "warning", "refusal", says, said.refusal)
    if said.dropped:
        # Helm 3 lets unknown fields pass, so only the comparison shows that this one ever worked.
        severity: Severity = "error" if rehearsal.at_own_version else "warning"
        yield finding(
            "rehearsal-refused", severity, "dropped", f"would lose {some(said.dropped)} on {on}"
        )
    for number, warning in enumerate(said.warnings):
        says = f"gets a warning from {on}: {quoted(warning)}"
        yield finding("rehearsal-warning", "warning", f"warning:{number}", says)
