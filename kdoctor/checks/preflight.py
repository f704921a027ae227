"""Why the helm or kubectl command that `preflight` was given would stop with an error."""

from collections.abc import Iterator

from kdoctor.checks import helm, manifests
from kdoctor.facts.installations.deleting import absent, releases_of
from kdoctor.facts.installations.helm.releases import names_by_type, release_ref, releases
from kdoctor.model.chart import HelmCommand
from kdoctor.model.check import Check, Code
from kdoctor.model.findings import Blocker, Finding, Fix, Passed, Result
from kdoctor.model.preflight import Deleting, Refusal
from kdoctor.model.refs import split_api_version
from kdoctor.model.release import Release
from kdoctor.model.snapshot import Snapshot
from kdoctor.model.words import quoted

REFUSED = "command-refused"
CODES = {
    REFUSED: Code(
        "Helm or kubectl itself would stop with an error: the chart or the kustomization fails to "
        "render, the release is not in a state for the command, or what it names does not exist.",
        "Correct what the program's own words point at, and run `kdoctor preflight` again.",
    ),
}


def run(snapshot: Snapshot) -> Iterator[Result]:
    change = snapshot.options.change
    if not (preflight := change.preflight):
        return
    refusals = list(preflight.refusals)
    if preflight.deleting:
        refusals += _nothing_to_delete(snapshot, preflight.deleting)
        if not (preflight.deleting.objects or preflight.deleting.releases or preflight.gaps):
            yield Passed("The command selects no objects, so it would delete nothing.")
    for release in _read_by_helm(snapshot):
        refusals += _unreadable_for_helm(snapshot, release)
    yield from preflight.gaps
    yield from (_finding(snapshot, each) for each in refusals)


def _finding(snapshot: Snapshot, refusal: Refusal) -> Finding:
    program = "Helm" if refusal.object.kind == "Release" else "kubectl"
    return Finding(
        code=REFUSED,
        severity="error",
        object=refusal.object,
        location=refusal.location,
        message=refusal.message,
        evidence=(f"{program} says {quoted(refusal.quote)}",) if refusal.quote else (),
        blocked_by=refusal.causes,
        fix=Fix.manual(refusal.cure) if refusal.cure else None,
    )


def _nothing_to_delete(snapshot: Snapshot, deleting: Deleting) -> Iterator[Refusal]:
    for ref in absent(snapshot, deleting) if deleting.must_exist else ():
        what = f"the release {ref.namespace}/{ref.name}" if deleting.releases else ref
        yield Refusal(
            object=ref,
            message=f"The command would fail, since {what} does not exist.",
            cure="Check its name and namespace, or add --ignore-not-found",
        )


def _read_by_helm(snapshot: Snapshot) -> list[Release]:
    """The revisions whose old manifests Helm needs."""
    change = snapshot.options.change
    if change.preflight and change.preflight.deleting:
        return releases_of(snapshot, change.preflight.deleting)
    command = change.command
    if not (isinstance(command, HelmCommand) and command.action == "upgrade") or change.offline:
        return []
    return [
        deployed or latest
        for latest, deployed in releases(snapshot)
        if (latest.record.namespace, latest.name) == (command.namespace, command.release)
    ]


def _unreadable_for_helm(snapshot: Snapshot, release: Release) -> Iterator[Refusal]:
    discovery, ref = snapshot.discovery, release_ref(release)
    for api_version, kind in names_by_type(release):
        group = split_api_version(api_version)[0]
        if not (discovery.serves(api_version, kind) or discovery.group_failure(group)):
            message = f"Helm would stop at the old manifests of the release {release}."
            quote = f'no matches for kind "{kind}" in version "{api_version}"'
            cause = Blocker(ref, f"{api_version}/{kind}")
            yield Refusal(object=ref, message=message, quote=quote, causes=(cause,))
            return


CHECK = Check(
    name="preflight",
    summary="Why Helm or kubectl itself would refuse the command that `preflight` is put before.",
    codes=CODES,
    run=run,
    upstream=(manifests.CHECK.name, helm.CHECK.name),
    works_offline=True,
    implied_by=lambda change, _: change.preflight is not None,
)
