"""CRDs that stay as they are, or stay away, since Helm passes over the chart's crds/ folder."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from msgspec.structs import replace

from kdoctor.checks.manifests.apply.trials import passes
from kdoctor.checks.manifests.crds.crd_changes import CrdChange, crd_changes
from kdoctor.checks.manifests.crds.narrowing import harms_objects
from kdoctor.checks.manifests.input.incoming import applier_of, incoming, is_left_out
from kdoctor.checks.manifests.input.placing import Incoming, given, live_metadata, release_named_by
from kdoctor.checks.manifests.validation.schemas import with_integers
from kdoctor.facts.installations.helm.crds_folder import applying_crds, migration_first
from kdoctor.facts.installations.helm.releases import RELEASE_NAME
from kdoctor.model.chart import HelmCommand
from kdoctor.model.check import Code
from kdoctor.model.findings import Blocker, Finding, Fix
from kdoctor.model.grouping import grouped
from kdoctor.model.json_fields import show_path
from kdoctor.model.operations import Submission
from kdoctor.model.queries import DryRun
from kdoctor.model.refs import Key, ObjectRef
from kdoctor.model.refusal import DryRunResult
from kdoctor.model.snapshot import Snapshot, derived, for_each
from kdoctor.model.words import quoted, some
from kdoctor.resources.crds import crds_by_name

STALE = "manifest-crd-not-upgraded"
CODES = {
    STALE: Code(
        "The CRD is new or changed, but lies in the chart's crds/ folder. Helm never upgrades "
        "CRDs in that folder, so the new controller runs with the old schema. It is an error if "
        "the two share no served version, or if the chart's own objects need the new one.",
        "Apply the chart's CRDs yourself, before `helm upgrade`. With -v, the finding has the "
        "command, or says what must come first, such as a migration of the stored objects.",
    ),
}
_PASSED_OVER = "Helm passes over the crds/ folder"
_OF_ITS_OBJECTS = ("manifest-rejected", "manifest-server-warning", "manifest-kind-not-served")


@dataclass(frozen=True)
class _Stale:
    item: Incoming
    change: CrdChange | None  # None if the cluster lacks it
    objects: list[Incoming]  # the chart's own, of its kind

    @cached_property
    def needs(self) -> dict[ObjectRef, str]:
        """What the live CRD does to those objects, and the chart's would not."""
        found = ((each.ref, self._harm_to(each)) for each in self.objects)
        return {ref: harm for ref, harm in found if harm}

    def _harm_to(self, item: Incoming) -> str:
        version, change = item.manifest.version, self.change
        if not (self.item.crd and version in self.item.crd.served_versions):
            return ""
        if change is None or version not in change.old.served:
            return f"would be refused, since {version} is not served"
        body = with_integers({k: v for k, v in item.manifest.body.items() if k != "status"})
        if not (validators := change.validators(version)):
            return ""
        old, new = (each.judge(body) for each in validators)
        lost = {path for path, value in old.dropped if value is not None} - dict(new.dropped).keys()
        if lost:
            return f"would lose {some(sorted(map(show_path, lost)))}"
        faults = [each for each in old.faults if each not in new.faults]
        return f"would be refused for {some(show_path(e.path) for e in faults)}" if faults else ""


def run(snapshot: Snapshot) -> Iterator[Finding]:
    by_chart = grouped(_stale(snapshot), lambda each: _chart_of(each.item))
    for those in by_chart.values():
        # One command applies them all, so it is given only if that is safe for them all.
        obstacles = for_each(lambda each: _obstacle(snapshot, each), those)
        held = [each.item.ref.name for each, why in zip(those, obstacles, strict=True) if why]
        cure = _cure(snapshot, those, held)
        for each, obstacle in zip(those, obstacles, strict=True):
            yield _finding(snapshot, each, obstacle or cure, bool(held))


def with_its_cause(snapshot: Snapshot, finding: Finding) -> Finding:
    """An object that needs the chart's CRD is not itself at fault."""
    if finding.code not in _OF_ITS_OBJECTS or not (
        crd := _needed(snapshot).get(finding.object.key)
    ):
        return finding
    return replace(finding, blocked_by=(Blocker(crd, STALE),), symptom=True)


def needed_crds(snapshot: Snapshot) -> list[Blocker]:
    return [Blocker(each, STALE) for each in dict.fromkeys(_needed(snapshot).values())]


@derived
def _needed(snapshot: Snapshot) -> dict[Key, ObjectRef]:
    return {ref.key: each.item.ref for each in _stale(snapshot) for ref in each.needs}


@derived
def _stale(snapshot: Snapshot) -> list[_Stale]:
    objects = grouped(incoming(snapshot), lambda each: each.ref.key[:2])
    found = []
    for item in given(snapshot):
        if not (item.manifest.from_crds_folder and is_left_out(snapshot, item)):
            continue
        change = crd_changes(snapshot).get(item.ref.name)
        is_current = change.is_the_same if change else bool(live_metadata(snapshot, item))
        if not is_current:
            kind = item.crd.group_kind if item.crd else ("", "")
            found.append(_Stale(item, change, objects.get(kind, [])))
    return found


def _finding(snapshot: Snapshot, stale: _Stale, cure: Fix, is_held: bool) -> Finding:
    item, change, command = stale.item, stale.change, snapshot.options.change.command
    state, verb = ("has changed", "changes") if change else ("is new", "installs")
    why = f"an upgrade by {applier_of(snapshot, item).title} never {verb} a CRD from crds/"
    if isinstance(command, HelmCommand) and command.action == "install":
        why = "--skip-crds leaves it out" if command.skip_crds else "Helm 3 leaves it as it is"
    harms = [f"{ref} {harm}" for ref, harm in stale.needs.items()]
    if change and change.new.served and {*change.old.served}.isdisjoint(change.new.served):
        harms.insert(
            0,
            f"the new chart works with {some(change.new.served)}, while the cluster serves "
            f"only {some(change.old.served) or 'no version'}",
        )
    if not harms:
        says = f"{state}, but {why}"
        if is_held:
            says = f"{state} in crds/, which Helm skips, and cannot be applied by hand yet"
        alike = {"cause": _PASSED_OVER}
        return item.finding(STALE, "warning", says, details=alike, fix=cure, minor=True)
    says = f"{state}, but {why}: {harms[0]}"
    return item.finding(STALE, "error", says, *harms[1:5], details={"cause": says}, fix=cure)


def _cure(snapshot: Snapshot, stale: list[_Stale], held: list[str]) -> Fix:
    if held:
        return Fix.manual(f"Apply the chart's CRDs once {some(held)} can be applied too")
    cure = _applying(snapshot, stale[0].item)
    if all(passes(_tried(snapshot, each.item)) for each in stale):
        return cure
    return replace(cure, notes=("That could not be tried in a dry run.",))


def _obstacle(snapshot: Snapshot, stale: _Stale) -> Fix | None:
    item, live = stale.item, crds_by_name(snapshot).get(stale.item.ref.name)
    owner = live.metadata.annotations.get(RELEASE_NAME) if live else None
    if owner and owner != release_named_by(snapshot, item.manifest):
        return Fix.manual(f"First upgrade the Helm release {owner}, which owns the live CRD")
    versions = [each.name for each in item.crd.spec.versions] if item.crd else []
    if live and (migration := migration_first(snapshot, live, versions)):
        return migration
    trial = _tried(snapshot, item)
    if trial.outcome == "refused" and not passes(trial):
        summary = "The server would refuse the chart's CRD too, so see the chart's upgrade notes"
        return Fix.manual(summary, notes=(f"The server says: {quoted(trial.message)}",))
    if stale.change and harms_objects(snapshot, stale.change):
        return Fix.manual("Back up and correct the objects that the chart's CRD would harm")
    return None


def _tried(snapshot: Snapshot, item: Incoming) -> DryRunResult:
    """As the advised command would send it."""
    if snapshot.options.change.offline:
        return DryRunResult("untested")
    body, version = item.manifest.body, item.manifest.version
    write = Submission("apply", item.ref, body, version=version, manager="kubectl")
    return snapshot.trial(DryRun(write))


def _applying(snapshot: Snapshot, item: Incoming) -> Fix:
    if setting := applier_of(snapshot, item).to_upgrade_crds:
        return Fix.manual(setting)
    own = (each.manifest for each in given(snapshot) if _chart_of(each) == _chart_of(item))
    files = sorted({each.location.template or "" for each in own if each.from_crds_folder})
    summary, command = "Apply the chart's CRDs before you run Helm", snapshot.options.change.command
    if not (isinstance(command, HelmCommand) and command.chart):
        return Fix.manual(summary, applying_crds(snapshot, ("CHART",), len(files) == 1))
    if command.chart.crd_files > len(files):
        folders = dict.fromkeys(each.rpartition("/")[0] for each in files)
        return Fix.manual(
            f"First apply the chart's {some(folders, 10)} with `kubectl apply --server-side`. "
            "`helm show crds` would also print those of subcharts that are turned off"
        )
    is_separated = command.major > 3 or command.chart.has_separated_crds
    return Fix.manual(summary, applying_crds(snapshot, command.chart_words, is_separated))


def _chart_of(item: Incoming) -> tuple[str | None, str]:
    return item.manifest.deployer, item.manifest.chart
