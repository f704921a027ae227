"""Helm releases that are stuck, or that have lost what they need."""

from collections.abc import Iterator

from kdoctor.checks import crds
from kdoctor.checks.helm import lagging_crds, subchart_crds, unfinished
from kdoctor.facts.installations.helm.releases import (
    helm_command,
    release_inputs,
    release_ref,
    releases,
    unserved_types,
)
from kdoctor.facts.objects.removed_apis import removal_of
from kdoctor.model.check import Check, Code
from kdoctor.model.findings import Blocker, Finding, Fix, Result
from kdoctor.model.refs import crd_ref, split_api_version
from kdoctor.model.release import Release
from kdoctor.model.snapshot import Snapshot, all_of
from kdoctor.model.words import count, some
from kdoctor.resources.crds import CRDS, crds_by_name

CODES = {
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


def run(snapshot: Snapshot) -> Iterator[Result]:
    snapshot.need(CRDS, *release_inputs(snapshot))
    yield from all_of(lagging_crds.run(snapshot, each) for _, each in releases(snapshot) if each)
    yield from subchart_crds.run(snapshot)
    for latest, deployed in releases(snapshot):
        if latest.status.startswith("pending") or latest.status == "uninstalling":
            yield unfinished.pending(snapshot, latest, deployed)
        if latest.status == "failed":
            yield unfinished.failed(snapshot, latest, deployed)
        if deployed and snapshot.has(CRDS):
            yield from _lost_crds(snapshot, deployed, latest)
        # Helm uninstalls by the last revision, and upgrades from it if none is deployed.
        revisions = filter(None, (latest if latest.status == "failed" else None, deployed))
        lost = {f.part: f for each in revisions for f in _lost_apis(snapshot, each, deployed)}
        yield from lost.values()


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
            fix=Fix.manual(f"{when}, {cure}"),
        )


def _lost_apis(snapshot: Snapshot, release: Release, deployed: Release | None) -> Iterator[Finding]:
    for (api_version, kind), names in unserved_types(snapshot, release).items():
        removal = removal_of(api_version, kind)
        cure, command = "Restore the CRD that serves it", None
        is_upgradable = deployed not in (None, release)
        if is_upgradable:
            cure = "Upgrade the release to a chart without that API"
        elif removal:
            cure = "Rewrite the release's record with Helm's mapkubeapis plugin"
            command = helm_command(snapshot, release, "mapkubeapis", release.name)
        elif snapshot.discovery.of_kind(split_api_version(api_version)[0], kind):
            cure = f"Have its CRD serve {api_version} again, until the release is upgraded"
        blocked = "uninstalled or rolled back" if is_upgradable else "upgraded or uninstalled"
        yield Finding(
            code="release-api-not-served",
            severity="error",
            object=release_ref(release),
            part=f"{api_version}/{kind}",
            message=f"The Helm release {release} cannot be {blocked}: it holds "
            f"{api_version} {kind}, which the server does not serve.",
            evidence=(
                f"revision {release.revision} has {kind} {some(names)}",
                *([str(removal)] if removal else []),
            ),
            details={"release": str(release), "apiVersion": api_version},
            fix=Fix.manual(cure, command),
        )


CHECK = Check(
    name="helm",
    summary="Helm releases that are stuck, or whose CRDs or APIs are gone.",
    codes=unfinished.CODES | lagging_crds.CODES | CODES,
    run=run,
    upstream=(crds.CHECK.name,),
    examined=lambda snapshot: count(len(releases(snapshot)), "Helm release"),
    narrows_itself=True,
)
