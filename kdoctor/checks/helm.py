"""Helm releases that are stuck, or that have lost what they need."""

from collections.abc import Iterator

from kdoctor.evidence.crds import CRDS, crds_by_name
from kdoctor.evidence.releases import helm_command, release_inputs, release_ref, releases
from kdoctor.evidence.removed_apis import removal_of
from kdoctor.evidence.sweep import grouped
from kdoctor.model.check import Check, Code
from kdoctor.model.findings import Blocker, Finding, Fix
from kdoctor.model.refs import crd_ref, split_api_version
from kdoctor.model.release import Release
from kdoctor.model.snapshot import Snapshot
from kdoctor.model.words import count, show_duration, some

CODES = {
    "release-pending": Code(
        "Helm began an install, upgrade, rollback or uninstall and has not finished. If it was "
        "interrupted, every later operation on the release is refused.",
        "Make sure that no Helm is still at work, then roll back to the last deployed revision, "
        "or uninstall a release that never was deployed.",
    ),
    "release-crd-missing": Code(
        "A CRD that the release installed no longer exists. A controller that watches it crashes.",
        "`helm upgrade` restores a templated CRD. Helm never restores one from the chart's crds/ "
        "folder: apply the output of `helm show crds`.",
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
    for latest, deployed in releases(snapshot):
        if latest.status.startswith("pending") or latest.status == "uninstalling":
            yield _pending(snapshot, latest, deployed)
        if deployed and snapshot.has(CRDS):
            yield from _lost_crds(snapshot, deployed)
        if deployed:
            yield from _lost_apis(snapshot, deployed)


def _pending(snapshot: Snapshot, latest: Release, deployed: Release | None) -> Finding:
    age = snapshot.age(latest.changed or snapshot.now)
    stuck = age >= snapshot.options.stuck_after
    if latest.status in ("uninstalling", "pending-install"):
        summary, words = "Uninstall the release", ["uninstall", latest.name]
    else:
        revision = deployed.revision if deployed else latest.revision - 1
        summary, words = (
            f"Roll back to revision {revision}",
            ["rollback", latest.name, str(revision)],
        )
    fix = Fix(
        safety="manual",
        summary=f"{summary}, once you are sure that no Helm is still at work on it",
        command=helm_command(snapshot, latest, *words),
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


def _lost_crds(snapshot: Snapshot, release: Release) -> Iterator[Finding]:
    own = {obj.name: obj for obj in release.objects if obj.kind == "CustomResourceDefinition"}
    for name, obj in own.items():
        crd = crds_by_name(snapshot).get(name)
        if crd and not crd.terminating:
            continue
        state = "terminating" if crd else "missing"
        source = "the crds/ folder" if obj.from_crds_folder else "the templates"
        cure = (
            "apply the output of `helm show crds`" if obj.from_crds_folder else "run `helm upgrade`"
        )
        yield Finding(
            code=f"release-crd-{state}",
            severity="error",
            object=crd.object if crd else crd_ref(name),
            part=str(release),
            message=f"CRD {name}, which the Helm release {release} installed, is {state}.",
            evidence=(f"it is in {source} of {release.chart}, revision {release.revision}",),
            details={"release": str(release)},
            blocked_by=(Blocker(crd_ref(name), "crd-terminating"),),
            fix=Fix(
                safety="manual", summary=f"{'Once it has gone' if crd else 'To restore it'}, {cure}"
            ),
        )


def _lost_apis(snapshot: Snapshot, release: Release) -> Iterator[Finding]:
    templated = (obj for obj in release.objects if not obj.from_crds_folder)
    for (api_version, kind), objects in grouped(
        templated, lambda o: (o.api_version, o.kind)
    ).items():
        discovery = snapshot.discovery
        if discovery.serves(api_version, kind) or discovery.group_failure(
            split_api_version(api_version)[0]
        ):
            continue
        removal = removal_of(api_version, kind)
        yield Finding(
            code="release-api-not-served",
            severity="error",
            object=release_ref(release),
            part=f"{api_version}/{kind}",
            message=f"The Helm release {release} holds {api_version} {kind}, which is not served.",
            evidence=(
                f"objects: {some(obj.name for obj in objects)}",
                *([str(removal)] if removal else []),
            ),
            details={"release": str(release), "apiVersion": api_version},
        )


CHECK = Check(
    name="helm",
    summary="Helm releases that are stuck, or whose CRDs or APIs are gone.",
    codes=CODES,
    inputs=(CRDS,),
    follow_up=release_inputs,
    run=run,
    upstream=("crds",),
    examined=lambda snapshot: count(len(releases(snapshot)), "Helm release"),
    narrows_itself=True,
)
