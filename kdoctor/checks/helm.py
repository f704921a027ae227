"""Helm releases that are stuck, or that have lost what they need."""

from collections.abc import Iterator

from kdoctor.analysis.changes.removed_apis import removal_of
from kdoctor.analysis.installations.helm import (
    helm_command,
    names_by_type,
    record_queries,
    release_ref,
    releases,
)
from kdoctor.checks import crds
from kdoctor.model.check import Check, Code
from kdoctor.model.findings import Blocker, Finding, Fix
from kdoctor.model.refs import crd_ref, split_api_version
from kdoctor.model.release import Release
from kdoctor.model.snapshot import Snapshot
from kdoctor.model.words import count, show_duration, some
from kdoctor.resources.crds import CRDS, crds_by_name

CODES = {
    "release-pending": Code(
        "Helm began an install, upgrade, rollback or uninstall and has not finished. If it was "
        "interrupted, every later operation on the release is refused.",
        "Make sure that no Helm is still at work, then roll back to the last deployed revision, "
        "or uninstall a release that never was deployed.",
    ),
    "release-crd-missing": Code(
        "A CRD of the release does not exist. A controller that watches it crashes.",
        "`helm upgrade` restores a templated CRD. Helm never restores one from the chart's crds/ "
        "folder: fetch the chart with `helm pull --untar`, and apply that folder.",
    ),
    "release-crd-terminating": Code(
        "A CRD of the release is marked for deletion, and will vanish with its last object.",
        "Let the deletion finish, then restore the CRD as for release-crd-missing.",
    ),
    "release-api-not-served": Code(
        "The release holds objects of an API that the server does not serve, so Helm can neither "
        "upgrade nor uninstall it.",
        "Install the missing CRD, or for a removed API rewrite the release with the mapkubeapis "
        "plugin.",
    ),
}


def run(snapshot: Snapshot) -> Iterator[Finding]:
    snapshot.need(CRDS, *record_queries(snapshot).values())
    for latest, deployed in releases(snapshot):
        if latest.status.startswith("pending") or latest.status == "uninstalling":
            yield _pending(snapshot, latest, deployed)
        if deployed and snapshot.has(CRDS):
            yield from _lost_crds(snapshot, deployed, latest)
        if deployed:
            yield from _lost_apis(snapshot, deployed)


def _pending(snapshot: Snapshot, latest: Release, deployed: Release | None) -> Finding:
    age = snapshot.age(latest.changed or snapshot.now)
    stuck = age >= snapshot.options.stuck_after
    notes: tuple[str, ...] = ()
    if latest.status in ("uninstalling", "pending-install"):
        summary, words = "Uninstall the release", ["uninstall", latest.name]
        preview = snapshot.options.command(
            "kdoctor", "check", "--uninstall", latest.name, namespace=latest.namespace
        )
        notes = (f"`{preview}` shows what goes with it.", "If a hook hangs, add --no-hooks.")
    else:
        revision = str(deployed.revision if deployed else latest.revision - 1)
        summary, words = f"Roll back to revision {revision}", ["rollback", latest.name, revision]
    fix = Fix(
        safety="manual",
        summary=f"{summary}, once you are sure that no Helm is still at work on it",
        command=helm_command(snapshot, latest, *words),
        notes=notes,
    )
    return Finding(
        code="release-pending",
        severity="error" if stuck else "info",
        object=release_ref(latest),
        message=f"The Helm release {latest} has been {latest.status} for {show_duration(age)}.",
        evidence=(f"revision {latest.revision}, chart {latest.chart}",),
        details={"release": str(latest), "status": latest.status},
        fix=fix if stuck else None,
    )


def _lost_crds(snapshot: Snapshot, release: Release, latest: Release) -> Iterator[Finding]:
    # An unfinished upgrade may have removed a CRD on purpose.
    wanted = {obj.name for obj in latest.objects if obj.kind == "CustomResourceDefinition"}
    own = {obj.name: obj for obj in release.objects if obj.kind == "CustomResourceDefinition"}
    for name, obj in own.items():
        crd = crds_by_name(snapshot).get(name)
        if name not in wanted or (crd and not crd.terminating):
            continue
        state = "terminating" if crd else "missing"
        source, cure = "the templates", "run `helm upgrade` with the same chart and values"
        if obj.from_crds_folder:
            source, cure = "the crds/ folder", "run `kubectl apply --server-side -f CHART/crds`"
        when = "Once it has gone" if crd else "To restore it"
        yield Finding(
            code=f"release-crd-{state}",
            severity="error",
            object=crd.object if crd else crd_ref(name),
            part=str(release),
            message=f"CRD {name} of the Helm release {release} is {state}.",
            evidence=(f"revision {release.revision} has it in {source} of {release.chart}",),
            details={"release": str(release)},
            blocked_by=(Blocker(crd_ref(name), crds.TERMINATING),),
            fix=Fix(safety="manual", summary=f"{when}, {cure}"),
        )


def _lost_apis(snapshot: Snapshot, release: Release) -> Iterator[Finding]:
    discovery = snapshot.discovery
    for (api_version, kind), names in names_by_type(release).items():
        group = split_api_version(api_version)[0]
        if discovery.serves(api_version, kind) or discovery.group_failure(group):
            continue
        removal = removal_of(api_version, kind)
        cure = "Restore the CRD that serves it"
        if removal:
            cure = "Rewrite the release's record with Helm's mapkubeapis plugin"
        yield Finding(
            code="release-api-not-served",
            severity="error",
            object=release_ref(release),
            part=f"{api_version}/{kind}",
            message=f"The Helm release {release} cannot be upgraded: it holds {api_version} "
            f"{kind}, which the server does not serve.",
            evidence=(
                f"revision {release.revision} has {kind} {some(names)}",
                *([str(removal)] if removal else []),
            ),
            details={"release": str(release), "apiVersion": api_version},
            fix=Fix(safety="manual", summary=cure),
        )


CHECK = Check(
    name="helm",
    summary="Helm releases that are stuck, or whose CRDs or APIs are gone.",
    codes=CODES,
    run=run,
    upstream=(crds.CHECK.name,),
    examined=lambda snapshot: count(len(releases(snapshot)), "Helm release"),
    narrows_itself=True,
)
