"""The kubeVersion of each Helm release's chart."""

from collections.abc import Iterator

from kdoctor.facts.installations.helm.constraints import admits
from kdoctor.facts.installations.helm.releases import are_all_read, in_force, release_ref
from kdoctor.model.chart import HelmCommand
from kdoctor.model.check import Code
from kdoctor.model.findings import Due, Finding, Fix, Passed, Result, Untested
from kdoctor.model.release import Release
from kdoctor.model.snapshot import Snapshot
from kdoctor.model.words import count, quoted

CODES = {
    "release-kube-version": Code(
        "The kubeVersion of a Helm release's chart excludes the target. There, Helm refuses to "
        "upgrade the release with this chart, even to change a value. It is a warning if only some "
        "patch releases of the target are excluded.",
        "Upgrade the release to a chart that admits both the cluster and the target.",
    ),
}
_PATCHES = range(40)


def run(snapshot: Snapshot, current: int, target: int) -> Iterator[Result]:
    admitting = []
    # `manifests` judges the chart that a command is about to put in its place.
    command = snapshot.options.change.command
    replaced = (command.namespace, command.release) if isinstance(command, HelmCommand) else None
    for release in in_force(snapshot):
        ref, constraint = release_ref(release), release.kube_version
        if (release.namespace, release.name) == replaced:
            continue
        if constraint is None:
            why = "the snapshot is too old to hold the kubeVersion of its chart"
            yield Untested(ref, "offline", why)
        elif not constraint:
            continue
        elif admits(constraint, (1, target, 0)) is None:
            yield Untested(ref, "unknown", f"its kubeVersion {quoted(constraint)} cannot be read")
        elif len(patches := _patches(constraint, target)) < len(_PATCHES):
            yield _excluded(release, constraint, patches, current, target)
        else:
            admitting.append((f"Helm release {release}", f"Its kubeVersion is {constraint}."))
    if admitting and are_all_read(snapshot):
        sentence = f"The kubeVersion of {count(len(admitting), 'Helm release')} admits 1.{target}."
        yield Passed(sentence, tuple(admitting))


def _patches(constraint: str, minor: int) -> list[int]:
    return [patch for patch in _PATCHES if admits(constraint, (1, minor, patch))]


def _excluded(
    release: Release, constraint: str, patches: list[int], current: int, target: int
) -> Finding:
    ahead = range(current + 1, target)
    due = next((minor for minor in ahead if not _patches(constraint, minor)), target)
    verdict = "admits only some patch releases of" if patches else "excludes"
    return Finding(
        code="release-kube-version",
        severity="warning" if patches else "error",
        object=release_ref(release),
        message=f"The chart of the Helm release {release} {verdict} Kubernetes 1.{target}.",
        evidence=(f"the kubeVersion of {release.chart} is {quoted(constraint)}",),
        details={"kubeVersion": constraint},
        fix=Fix.manual(f"Upgrade the release {release} to a chart that admits 1.{target}"),
        schedule=(Due(due),),
    )
