"""The flags of `check` that say what is about to happen."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated

from msgspec import structs
from typer import Option

from kdoctor.cli.flags import listed
from kdoctor.cli.groups import Scope
from kdoctor.engine.registry import Registry
from kdoctor.facts.installations.manifests import is_a_path
from kdoctor.files import manifests as manifest_files
from kdoctor.files.chart_hooks import with_hook_crds
from kdoctor.files.manifests import ManifestInput
from kdoctor.model.errors import KdoctorError
from kdoctor.model.manifest import Manifest, Unrendered
from kdoctor.model.options import Change, Options, Tool
from kdoctor.model.refs import minor_of, split_requirement
from kdoctor.tools.kustomize import read_manifests

Rendered = Annotated[
    list[str] | None,
    Option(
        metavar="KIND/NAME=FILE",
        help="The manifests that a HelmRelease, an Application or a similar object will deploy. "
        "Repeatable.",
    ),
]
Rehearse = Annotated[
    bool,
    Option(
        "--rehearse",
        help="Replay the change on a throwaway API server of the target's version, or else "
        "of the cluster's. May download it.",
    ),
]


@dataclass(frozen=True)
class ChangeFlags:
    """What is about to happen. A new flag needs a field, a `Change` field and an `implied_by`."""

    files: Annotated[
        list[str] | None,
        Option(
            "--filename",
            "-f",
            metavar="FILE|DIR|-",
            help="Manifests about to be applied. -n is then their default namespace. Repeatable.",
        ),
    ] = None
    replaces: Annotated[
        list[str] | None,
        Option(
            metavar="INSTALLATION",
            help="What the manifests replace, written as for --uninstall, or none. Repeatable. "
            "Default: inferred from the live objects.",
        ),
    ] = None
    rendered: Rendered = None
    applier: Annotated[
        Tool | None,
        Option(
            metavar="TOOL",
            help="What will apply the manifests: helm, helm3, helm4, kubectl, server-side, argocd "
            "or flux. Default: inferred.",
        ),
    ] = None
    offline: Annotated[
        bool, Option("--offline", help="Judge the manifests with no cluster and no kubeconfig.")
    ] = False
    rehearse: Rehearse = False
    target_version: Annotated[
        str | None,
        Option(metavar="VERSION", help="Check an upgrade to this version, such as 1.35."),
    ] = None
    uninstall: Annotated[
        str | None,
        Option(
            metavar="INSTALLATION",
            help="What is about to be removed: a Helm release, helmrelease/NAME, "
            "kustomization/NAME, application/NAME, or a path to manifests.",
        ),
    ] = None
    require_crd: Annotated[
        list[str] | None, Option(metavar="NAME", help="A CRD that must be in service. Repeatable.")
    ] = None
    require_api: Annotated[
        list[str] | None,
        Option(metavar="GROUP/VERSION[/KIND]", help="An API that must be served. Repeatable."),
    ] = None

    @cached_property
    def input(self) -> ManifestInput:
        return read_manifests(self.files or ())

    @cached_property
    def uninstalled(self) -> ManifestInput:
        return _manifests_of(self.uninstall)

    @cached_property
    def replaced(self) -> dict[str, ManifestInput]:
        return {each: read_manifests([each]) for each in self.replaces or () if is_a_path(each)}

    @cached_property
    def renderings(self) -> list[Manifest]:
        return rendered_manifests(self.rendered)

    @property
    def unrendered(self) -> dict[str, Sequence[Unrendered]]:
        return {
            "-f": self.input.unrendered,
            "--uninstall": self.uninstalled.unrendered,
            "--replaces": [each for old in self.replaced.values() for each in old.unrendered],
        }

    def __post_init__(self) -> None:
        replaces = {*(self.replaces or ())}
        rendered = [file for _, file in map(_deployer_and_file, dict.fromkeys(self.rendered or ()))]
        if [self.uninstall, *replaces, *rendered, *{*(self.files or ())}].count("-") > 1:
            raise KdoctorError(
                "Only one of -f, --replaces, --rendered and --uninstall can read standard input."
            )
        for flag, values in {"--uninstall": {self.uninstall}, "--replaces": replaces}.items():
            if "" in values:
                raise KdoctorError(f"{flag} needs a Helm release, another installation or a path.")
        if "none" in replaces and len(replaces) > 1:
            raise KdoctorError("--replaces none cannot be used with another --replaces.")
        about = {
            "--replaces": self.replaces,
            "--rendered": self.rendered,
            "--applier": self.applier,
            "--offline": self.offline,
        }
        if not self.files and (flag := next(filter(about.get, about), "")):
            raise KdoctorError(f"{flag} is about manifests, so give some with -f.")
        if self.offline and (self.uninstall or self.require_crd or self.require_api):
            raise KdoctorError("--uninstall, --require-crd and --require-api need a cluster.")
        if both := {*rendered} & {*(self.files or ())}:
            raise KdoctorError(
                f"--rendered needs what the object deploys, and {min(both)} is given to -f."
            )
        readable = {path for path, old in self.replaced.items() if old.manifests}
        if self.offline and replaces - {"none", *readable}:
            raise KdoctorError("With --offline, --replaces needs a path to manifests, as in ./old.")

    def with_implied_checks(self, scope: Scope, registry: Registry) -> Scope:
        """A flag that no named check would look at adds its check, unless that is skipped."""
        names, change = listed(scope.checks), self.added_to(Options()).change
        implied = [
            n for n, c in registry.checks.items() if c.implied_by and c.implied_by(change, names)
        ]
        added = [name for name in implied if name not in listed(scope.skip)]
        offline = {name for name, check in registry.checks.items() if check.works_offline}
        if self.offline and (online := set(names) - offline):
            raise KdoctorError(f"The check {min(online)} needs a cluster, so drop --offline.")
        if self.offline and not (names or added):
            raise KdoctorError(
                f"No check is left to run: --offline needs the check `{implied[0]}`, "
                "which is skipped."
            )
        return replace(scope, checks=[*names, *added]) if names or self.offline else scope

    def added_to(self, options: Options) -> Options:
        # With these, -n says where the change happens, and no longer narrows the checks.
        placed = self.files or self.target_version or self.uninstall
        change = Change(
            home=(options.namespace if placed else None) or self.input.namespace,
            files=tuple(self.files or ()),
            manifests=with_hook_crds((*self.input.manifests, *self.renderings)),
            replaces=tuple(dict.fromkeys(self.replaces or ())),
            replaced={path: tuple(old.manifests) for path, old in self.replaced.items()},
            applier=self.applier,
            offline=self.offline,
            rehearse=self.rehearse,
            target_minor=target_minor(self.target_version),
            uninstall=self.uninstall,
            uninstalled=tuple(self.uninstalled.manifests),
            require_crds=listed(options.change.require_crds, self.require_crd),
            require_apis=listed(options.change.require_apis, self.require_api),
        )
        for requirement in change.require_apis:
            split_requirement(requirement)
        namespace = None if placed else options.namespace
        return structs.replace(options, namespace=namespace, change=change)


def target_minor(version: str | None) -> int | None:
    minor = minor_of(version or "")
    if version is not None and not minor:
        raise KdoctorError(f"--target-version: {version!r} is not a version such as 1.35.")
    return minor


def rendered_manifests(written: list[str] | None) -> list[Manifest]:
    found: list[Manifest] = []
    for deployer, file in map(_deployer_and_file, dict.fromkeys(written or ())):
        given = read_manifests([file])
        for folder in given.unrendered:
            command = shlex.join(folder.command)
            raise KdoctorError(f"--rendered needs the output of `{command}`, not {folder.folder}.")
        found += (structs.replace(each, deployer=deployer) for each in given.manifests)
    return found


def _deployer_and_file(written: str) -> tuple[str, str]:
    if not (found := re.fullmatch(r"([^/=]+(?:/[^/=]+){1,2})=(.+)", written, re.DOTALL)):
        raise KdoctorError(
            f"--rendered: {written!r} is not KIND/NAME=FILE, as in helmrelease/keda=keda.yaml."
        )
    return found[1], found[2]


def _manifests_of(installation: str | None) -> ManifestInput:
    """Never rendered, since the steps of the removal give the path to `kubectl delete -f`."""
    paths = [installation] if installation and is_a_path(installation) else []
    return manifest_files.read_manifests(paths)
