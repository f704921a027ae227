"""Adds to a change what only its chart can tell."""

import re
import zlib
from base64 import b64encode
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from kdoctor.files.chart_archive import ChartFiles, read_chart_files
from kdoctor.files.chart_hooks import with_hook_crds
from kdoctor.files.chart_values import unknown_keys
from kdoctor.files.folders import is_a_crd_file
from kdoctor.model.chart import Chart, HelmCommand, ValueKey
from kdoctor.model.json_fields import text
from kdoctor.model.manifest import Manifest
from kdoctor.model.options import Change

Render = Callable[[], Sequence[Manifest]]

_SEPARATED = re.compile(rb"(\s*#.*\n)*\s*---")


def with_chart(
    change: Change, command: HelmCommand, path: Path, render_again: Render | None = None
) -> Change:
    """`change.manifests` are what Helm has rendered from `path`, with its hooks and its crds/."""
    files = read_chart_files(path)
    is_upgrade = command.action == "upgrade" and not change.offline
    keys = (*command.set_keys, *command.reused_keys) if is_upgrade else ()
    crd_files = [each for each in _crd_files(files) if b"CustomResourceDefinition" in each]
    chart = replace(
        described(files, keys),
        record_bytes=_record_bytes(files, change.manifests),
        crd_files=len(crd_files),
        has_separated_crds=all(map(_SEPARATED.match, crd_files[1:])),
    )
    if render_again and command.action == "install" and not change.offline:
        chart = replace(chart, fixed_secrets=_fixed_secrets(change.manifests, render_again))
    return replace(
        change,
        manifests=with_hook_crds(change.manifests, command.action, files),
        home=command.namespace,
        applier="helm3" if command.major == 3 else "helm4",
        replaces=(f"helm/{command.namespace}/{command.release}" if is_upgrade else "none",),
        command=replace(command, chart=chart),
    )


def described(files: ChartFiles, keys: Iterable[ValueKey]) -> Chart:
    """`keys` are those of the values that it is given."""
    return Chart(
        name=files.name,
        version=text(files.metadata, "version"),
        kube_version=text(files.metadata, "kubeVersion"),
        unknown_keys=unknown_keys(files, keys),
    )


def _record_bytes(chart: ChartFiles, manifests: Sequence[Manifest]) -> int:
    """Helm stores the chart's own files and what it renders: as JSON, gzipped, in base64."""
    files = [b64encode(data) for path, data in chart.files.items() if path != "values.yaml"]
    rendered = [each.body for each in manifests if not each.from_crds_folder]
    record = b"".join([*files, repr(rendered).encode()])
    return len(zlib.compress(record)) * 4 // 3 if len(record) > 2**20 else 0


def _crd_files(chart: ChartFiles) -> Iterator[bytes]:
    yield from (data for path, data in chart.files.items() if is_a_crd_file(path))
    for each in chart.subcharts:
        yield from _crd_files(each)


def _fixed_secrets(manifests: Sequence[Manifest], render_again: Render) -> frozenset[str]:
    """Only a release that stores something is worth a second rendering."""
    secrets = [each for each in manifests if each.kind == "Secret"]
    workloads = (each for each in manifests if each.kind in ("StatefulSet", "Deployment"))
    if not (
        secrets and any(re.search("volumeClaimTemplates|claimName", str(e.body)) for e in workloads)
    ):
        return frozenset()
    again = [each.body for each in render_again() if each.kind == "Secret"]
    return frozenset(each.name for each in secrets if each.body in again)
