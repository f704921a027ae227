"""The chart's kubeVersion, and the values that it no longer knows."""

from collections.abc import Iterator

from kdoctor.checks.manifests.input.replaced import parts
from kdoctor.facts.installations.helm.constraints import admits
from kdoctor.facts.installations.helm.releases import RELEASE_KIND
from kdoctor.model.chart import Chart, HelmCommand, ValueKey
from kdoctor.model.check import Code
from kdoctor.model.findings import Finding, Fix
from kdoctor.model.queries import HelmRevision, KnownKeys
from kdoctor.model.refs import ObjectRef
from kdoctor.model.shell import command_line
from kdoctor.model.snapshot import Snapshot
from kdoctor.model.words import some

CODES = {
    "manifest-kube-version": Code(
        "The chart's kubeVersion excludes the Kubernetes version that --target-version names. "
        "On that version, Helm refuses to install or upgrade the chart.",
        "Choose a version of the chart that supports both the cluster and the target.",
    ),
    "manifest-values-ignored": Code(
        "You set or reuse a value that the release's chart knows and the new chart does not. Helm "
        "ignores the value silently, so the setting goes back to the chart's default.",
        "Look up its new name in the chart's upgrade notes, or remove it from your values.",
    ),
}
_HIGH_PATCH = 999


def run(snapshot: Snapshot) -> Iterator[Finding]:
    command = snapshot.options.change.command
    if isinstance(command, HelmCommand) and command.chart:
        release = ObjectRef(*RELEASE_KIND, command.namespace, command.release)
        yield from _unsupported_target(snapshot, command.chart, release)
        yield from _ignored_values(snapshot, command, command.chart, release)
    for each in snapshot.options.change.deployments.values():
        ref = each.definition.ref()
        for chart in each.charts:
            yield from _unsupported_target(snapshot, chart, ref)
            if lost := [*dict.fromkeys(map(".".join, chart.unknown_keys.values()))]:
                listed = [f"it sets {some(lost, 10)}"] if len(lost) > 3 else []
                yield _ignored(chart, ref, lost, listed, CODES["manifest-values-ignored"].fix)


def _unsupported_target(snapshot: Snapshot, chart: Chart, release: ObjectRef) -> Iterator[Finding]:
    target = snapshot.options.change.target_minor
    if not (target and chart.kube_version):
        return
    if all(admits(chart.kube_version, (1, target, each)) is False for each in (0, _HIGH_PATCH)):
        code = "manifest-kube-version"
        yield Finding(
            code=code,
            severity="error",
            object=release,
            message=f"The chart {chart.name} {chart.version} does not support Kubernetes "
            f"1.{target}: its kubeVersion is {chart.kube_version}.",
            fix=CODES[code].fix,
        )


def _ignored_values(
    snapshot: Snapshot, command: HelmCommand, chart: Chart, release: ObjectRef
) -> Iterator[Finding]:
    installations = (each.installation for each in parts(snapshot))
    record = next((each.record for each in installations if each and each.record), None)
    if not (record and chart.unknown_keys):
        return
    purpose = "values that the new chart no longer knows"
    keys = sorted(chart.unknown_keys)
    known = snapshot.answer(KnownKeys(HelmRevision(record), purpose, tuple(keys))).value or ()
    if not (lost := [keys[each] for each in known]):
        return

    def names(those: list[ValueKey]) -> list[str]:
        return list(dict.fromkeys(".".join(chart.unknown_keys[each]) for each in those))

    reused = names([each for each in lost if each not in command.set_keys])
    evidence = (
        [f"the release's old values have {some(reused, 10)}, which are reused"] if reused else []
    )
    if len(names(lost)) > len(reused):
        own = [each for each in names(lost) if each not in reused]
        evidence.insert(0, f"the command sets {some(own, 10)}")
    show = command_line((), "helm", ("show", "values", *command.chart_words), None)
    evidence = evidence if reused or len(names(lost)) > 3 else []
    yield _ignored(chart, release, names(lost), evidence, Fix.manual("Look up the new names", show))


def _ignored(
    chart: Chart, ref: ObjectRef, keys: list[str], evidence: list[str], fix: Fix
) -> Finding:
    return Finding(
        code="manifest-values-ignored",
        severity="warning",
        object=ref,
        message=f"The chart {chart.name} {chart.version} no longer knows the "
        f"{'value' if len(keys) == 1 else 'values'} {some(keys)}, which Helm would "
        "silently ignore.",
        evidence=tuple(evidence),
        details={"keys": keys},
        fix=fix,
    )
