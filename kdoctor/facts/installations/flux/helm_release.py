"""A HelmRelease: which Helm release is its own, and how Flux runs Helm."""

from dataclasses import dataclass, replace
from hashlib import sha256

from msgspec import field

from kdoctor.facts.installations.applier import Applier, Subject
from kdoctor.facts.installations.flux.parent import FluxParent, FluxSpec
from kdoctor.facts.installations.helm.applying import HELM, Helm
from kdoctor.facts.installations.installation import NOT_INSTALLED, Installation
from kdoctor.facts.installations.versions import is_at_least
from kdoctor.model.findings import Fix
from kdoctor.model.release import Release
from kdoctor.model.shapes import Shape
from kdoctor.model.snapshot import Snapshot

_LONGEST_NAME = 53
_PROGRAM = "helm-controller"
_HAS_HELM_4 = (1, 5)
# From 1.5 until then, to create a CRD server-side overwrote it: fluxcd/helm-controller#1588.
_ONLY_CREATES_CRDS = (1, 6, 5)


@dataclass(frozen=True)
class _HelmOfFlux(Helm):
    crd_policy: str = ""  # its documents say that an upgrade's default is Skip, but it is Create

    def for_crds_folder(self, snapshot: Snapshot, subject: Subject) -> Applier:
        if self.crd_policy == "CreateReplace":
            return replace(self, replaces=not self.server_side)
        if self.crd_policy == "Skip" or not subject.live:
            return replace(self, skips=self.crd_policy == "Skip")
        overwrites = self.server_side and not is_at_least(snapshot, _PROGRAM, _ONLY_CREATES_CRDS)
        return replace(self, skips=not overwrites)


_APPLIER = _HelmOfFlux(
    "helm",
    "Flux",
    _PROGRAM,
    run_by="flux",
    has_both_ways=True,
    to_keep=HELM.to_keep,
    to_upgrade_crds="Set spec.upgrade.crds to CreateReplace in the HelmRelease",
)


class _Remediation(Shape, frozen=True):
    retries: int = 0
    remediate_last_failure: bool = False
    strategy: str = ""  # of an upgrade; a failed install is always uninstalled


class _Action(Shape, frozen=True):
    crds: str = ""
    remediation: _Remediation = _Remediation()
    disable_hooks: bool = False
    disable_take_ownership: bool = False


class _Install(_Action, frozen=True):
    create_namespace: bool = False
    skip_crds: bool = field(default=False, name="skipCRDs")
    server_side_apply: bool | None = None


class _Upgrade(_Action, frozen=True):
    force: bool = False
    server_side_apply: str = "auto"
    chart_name_change_strategy: str = ""


class _Uninstall(Shape, frozen=True):
    disable_hooks: bool = False
    disable_wait: bool = False
    deletion_propagation: str = ""


class _Test(Shape, frozen=True):
    enable: bool = False


class _Spec(FluxSpec, frozen=True):
    install: _Install = _Install()
    upgrade: _Upgrade = _Upgrade()
    uninstall: _Uninstall = _Uninstall()
    test: _Test = _Test()
    release_name: str = ""
    storage_namespace: str = ""


class HelmRelease(FluxParent, frozen=True):
    stored_as = "GitOpsParent"
    resource = "helmreleases.helm.toolkit.fluxcd.io"
    kind = "HelmRelease"
    usual = _APPLIER
    writers = (_APPLIER.manager,)

    spec: _Spec = _Spec()

    @property
    def waits_for_members(self) -> bool:
        return not self.spec.uninstall.disable_wait

    def why_reinstalled(self, home: str, old: Release, has_new_chart: bool) -> str:
        spec = self.spec
        is_in_place = spec.upgrade.chart_name_change_strategy == "InPlaceUpdate"
        changes = {
            "storage namespace": (spec.storage_namespace or home) != old.record.namespace,
            "target namespace": (spec.target_namespace or home) != old.namespace,
            "name": self.release_name != old.name,
            "chart": has_new_chart and not is_in_place,
        }
        changed = next(filter(changes.get, changes), "")
        return changed and f"Flux uninstalls the release first, since its {changed} changes"

    @property
    def release_name(self) -> str:
        spec = self.spec
        name = spec.release_name or "-".join(filter(None, (spec.target_namespace, self.name)))
        if len(name) > _LONGEST_NAME:
            return f"{name[:40]}-{sha256(name.encode()).hexdigest()[:12]}"
        return name

    @property
    def storage_namespace(self) -> str | None:
        return (
            self.status.storage_namespace or self.spec.storage_namespace or self.metadata.namespace
        )

    def deploys(self, snapshot: Snapshot, release: Release) -> bool:
        is_stored_there = release.record.namespace == self.storage_namespace
        return is_stored_there and release.name == self.release_name and self.is_local(snapshot)

    def applier(self, snapshot: Snapshot, now: Applier | None) -> Applier:
        install, upgrade = self.spec.install, self.spec.upgrade
        action = upgrade if now else install
        if now:
            ways = {"enabled": True, "disabled": False}
            server_side = ways.get(upgrade.server_side_apply, now.server_side)
        elif install.server_side_apply is None:
            server_side = is_at_least(snapshot, _PROGRAM, _HAS_HELM_4) is not False
        else:
            server_side = install.server_side_apply
        remedy = action.remediation
        is_remedied = remedy.retries or remedy.remediate_last_failure
        rolls_back = now and remedy.strategy != "uninstall"
        return replace(
            _APPLIER,
            after_a_failure=("rolls back" if rolls_back else "uninstalls") if is_remedied else None,
            runs_tests=self.spec.test.enable,
            orphans=not now and self.spec.uninstall.deletion_propagation == "orphan",
            creates_namespace=self.target if install.create_namespace and not now else "",
            server_side=server_side,
            strict=server_side,
            replaces=bool(now) and upgrade.force and not server_side,
            adopts=not action.disable_take_ownership,
            actions=() if action.disable_hooks else ("upgrade" if now else "install",),
            crd_policy=action.crds or ("Skip" if install.skip_crds and not now else ""),
        )

    def installation(self, snapshot: Snapshot, known: Installation) -> Installation:
        """Without a release. See `with_release`."""
        return replace(known, unread=NOT_INSTALLED)

    def with_release(
        self, snapshot: Snapshot, known: Installation, by_helm: Installation
    ) -> Installation:
        own = replace(
            by_helm,
            ref=known.ref,
            title=known.title,
            applier=self.applier(snapshot, by_helm.applier),
            removal=known.removal,
            detach=known.detach,
            caveats=(*known.caveats, *by_helm.caveats),
            orphans=self.spec.uninstall.deletion_propagation == "orphan",
        )
        if not (why := self.why_nothing_goes(snapshot)):
            return own
        return replace(
            known,
            members=own.members,
            applier=own.applier,
            record=own.record,
            kept=own.objects | own.kept,
            caveats=(why, *known.caveats),
        )

    def retry(self, snapshot: Snapshot) -> Fix:
        """Flux would undo what Helm is told by hand, and unlocks a pending release by itself."""
        home, words = self.metadata.namespace, ("reconcile", "helmrelease", self.name, "--reset")
        command = snapshot.options.command("flux", *words, namespace=home)
        return Fix.manual(f"Have Flux try its HelmRelease {home}/{self.name} again", command)
