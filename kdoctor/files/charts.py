"""Adds to a change what only its chart can tell."""

from pathlib import Path

from msgspec.structs import replace

from kdoctor.files.chart_archive import read_chart_files
from kdoctor.model.chart import Chart, HelmCommand
from kdoctor.model.options import Change


def with_chart(change: Change, command: HelmCommand, path: Path) -> Change:
    """`change.manifests` are what Helm has rendered from `path`, with its hooks and its crds/."""
    files = read_chart_files(path)
    chart = Chart(
        name=files.name,
        version=str(files.metadata.get("version") or ""),
        kube_version=str(files.metadata.get("kubeVersion") or ""),
    )
    is_upgrade = command.action == "upgrade" and not change.offline
    return replace(
        change,
        home=command.namespace,
        applier="helm3" if command.major == 3 else "helm4",
        replaces=(f"helm/{command.namespace}/{command.release}" if is_upgrade else "none",),
        command=replace(command, chart=chart),
    )
