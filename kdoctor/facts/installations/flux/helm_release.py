"""A HelmRelease: which Helm release is its own, and how Flux runs Helm."""

from dataclasses import replace
from hashlib import sha256

from kdoctor.facts.installations.applier import HELM, Applier
from kdoctor.facts.installations.flux.parent import SUSPENDED, FluxParent, FluxSpec
from kdoctor.facts.installations.installation import NOT_INSTALLED, Installation
from kdoctor.model.findings import Fix
from kdoctor.model.manifest import Manifest
from kdoctor.model.release import Release
from kdoctor.model.shapes import Shape
from kdoctor.model.snapshot import Snapshot

_LONGEST_NAME = 53
_APPLIER = replace(
    HELM,
    title="Flux",
    manager="helm-controller",
    run_by="flux",
    forces=True,
    to_upgrade_crds="Set spec.upgrade.crds to CreateReplace in the HelmRelease",
)


class _Upgrade(Shape, frozen=True):
    crds: str = "Skip"
    disable_take_ownership: bool = False


class _Spec(FluxSpec, frozen=True):
    upgrade: _Upgrade = _Upgrade()
    release_name: str = ""
    storage_namespace: str = ""


class HelmRelease(FluxParent, frozen=True):
    stored_as = "GitOpsParent"
    resource = "helmreleases.helm.toolkit.fluxcd.io"
    kind = "HelmRelease"
    usual = _APPLIER
    writers = (_APPLIER.manager,)

    spec: _Spec = _Spec()

    @classmethod
    def why_reinstalled(cls, new: Manifest, home: str, old: Release, has_new_chart: bool) -> str:
        if not (parent := new.shaped(cls)):
            return ""
        # Not in the shape, since stored snapshots lack it.
        upgrade = (new.body.get("spec") or {}).get("upgrade") or {}
        if (
            parent.release_name != old.name
            or (parent.spec.storage_namespace or home) != old.record.namespace
            or (has_new_chart and upgrade.get("chartNameChangeStrategy") != "InPlaceUpdate")
        ):
            return "Flux uninstalls the release first, since its name, chart or storage changes"
        return ""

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

    def applier(self, now: Applier) -> Applier:
        upgrade = self.spec.upgrade
        return replace(
            _APPLIER,
            server_side=now.server_side,
            strict=now.strict,
            adopts=not upgrade.disable_take_ownership,
            upgrades_crds=upgrade.crds == "CreateReplace",
            adds_crds=upgrade.crds == "Create",
        )

    def installation(self, snapshot: Snapshot, known: Installation) -> Installation:
        """Without a release. See `with_release`."""
        return replace(known, unread=NOT_INSTALLED)

    def with_release(self, known: Installation, by_helm: Installation) -> Installation:
        applier = self.applier(by_helm.applier)
        if self.spec.suspend:
            kept, caveats = by_helm.objects | by_helm.kept, (SUSPENDED, *known.caveats)
            return replace(
                known, members=by_helm.members, applier=applier, kept=kept, caveats=caveats
            )
        return replace(
            by_helm,
            ref=known.ref,
            title=known.title,
            applier=applier,
            removal=known.removal,
            detach=known.detach,
            caveats=(*known.caveats, *by_helm.caveats),
        )

    def retry(self, snapshot: Snapshot) -> Fix:
        """Flux would undo what Helm is told by hand, and unlocks a pending release by itself."""
        home, words = self.metadata.namespace, ("reconcile", "helmrelease", self.name, "--reset")
        command = snapshot.options.command("flux", *words, namespace=home)
        return Fix.manual(f"Have Flux try its HelmRelease {home}/{self.name} again", command)
