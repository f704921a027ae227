"""Puts together the change that `kubectl apply` would make."""

import os
import re
from collections.abc import Iterator

from kdoctor.model.chart import KubectlApply, Pruning
from kdoctor.model.errors import KdoctorError
from kdoctor.model.manifest import Manifest
from kdoctor.model.options import Change
from kdoctor.model.preflight import CommandRefusal, Preflight
from kdoctor.tools.command_lines import CommandLine
from kdoctor.tools.kubectl.sources import (
    has_sources,
    in_other_namespaces,
    orphans,
    refusal_of,
    selected_manifests,
)
from kdoctor.tools.proposal import Setting
from kdoctor.tools.running import Program

_IS_STRICT = {"strict": True, "true": True, "warn": False, "ignore": False, "false": False}


def application(line: CommandLine, kubectl: Program, setting: Setting) -> Change:
    if line.arguments or not has_sources(line):
        raise KdoctorError("`kubectl apply` needs -f or -k, and takes no other arguments.")
    command = _command(line, setting)
    manifests = selected_manifests(line, kubectl)
    refusals = *in_other_namespaces(manifests, setting), *_unnamed(manifests)
    return Change(
        home=setting.namespace,
        files=(*line.items("--filename"), *line.values("--kustomize")),
        manifests=tuple(manifests),
        command=command,
        offline=setting.cluster is None,
        preflight=Preflight(refusals=refusals),
    )


def _command(line: CommandLine, setting: Setting) -> KubectlApply:
    server_side, force, prune = map(line.is_on, ("--server-side", "--force", "--prune"))
    selector, applyset = line.value("--selector"), line.value("--applyset")
    allowlist = tuple(line.values("--prune-allowlist", "--prune-whitelist"))
    everything, validate = line.is_on("--all"), line.value("--validate", "strict").lower()
    # As kubectl's own Validate has them.
    faults = {
        "--force-conflicts needs --server-side": line.is_on("--force-conflicts")
        and not server_side,
        "--force cannot be used with --server-side or --prune": force and (server_side or prune),
        "--all cannot be used with -l": everything and selector,
        "--applyset needs KUBECTL_APPLYSET=true in the environment": applyset
        and os.environ.get("KUBECTL_APPLYSET", "").lower() != "true",
        "--applyset needs --prune": applyset and not prune,
        "--applyset cannot be used with --all, -l or --prune-allowlist": applyset
        and (everything or selector or allowlist),
        "--applyset needs -n": re.fullmatch("((secret|configmap)s?/)?[^/]+", applyset)
        and not setting.access.namespace,
        "--prune needs -l, --all or --applyset": prune and not (selector or everything or applyset),
        "--prune needs --applyset with --server-side": prune and server_side and not applyset,
        "--prune-allowlist takes GROUP/VERSION/KIND": any(e.count("/") != 2 for e in allowlist),
        "--validate is strict, warn or ignore": validate not in _IS_STRICT,
    }
    if fault := next(filter(faults.get, faults), ""):
        raise KdoctorError(f"kubectl would refuse these flags: {fault}.")
    for each in allowlist if prune else ():
        group, version, kind = re.sub("^core/", "/", each).split("/")
        if setting.cluster and not setting.cluster().discovery.spelled(f"{kind}.{version}.{group}"):
            raise KdoctorError(f"kubectl would fail to prune: the server does not serve {each}.")
    if line.has("--overwrite") and not line.is_on("--overwrite"):
        raise KdoctorError(
            "preflight cannot judge --overwrite=false: only kubectl's merge can tell."
        )
    if orphans(line) and (prune or force):
        raise KdoctorError("preflight cannot judge --cascade=orphan with --prune or --force.")
    pruning = Pruning(
        selector=selector,
        allowlist=allowlist,
        applyset=applyset,
    )
    return KubectlApply(
        server_side=server_side,
        field_manager=line.value("--field-manager"),
        force_conflicts=line.is_on("--force-conflicts"),
        force=force,
        strict=_IS_STRICT[validate],
        pruning=pruning if prune else None,
    )


def _unnamed(manifests: list[Manifest]) -> Iterator[CommandRefusal]:
    for each in manifests:
        if not each.body["metadata"].get("name"):
            cure = "Give it a name, or use `kubectl create` for it"
            yield refusal_of(each, "it has no name", "cannot use generate name with apply", cure)
