"""A stand-in for the chart, with which `helm template` renders as the real command would.

`helm template` has no flag for the revision, for the old chart's defaults, or for taking an API
away. So the stand-in has one more template, which runs first and prints nothing. The user's own
chart is never changed.
"""

import io
import re
import shutil
import tarfile
import tempfile
import zlib
from collections.abc import Mapping
from pathlib import Path

from kdoctor.files.chart_archive import MOST_CHART_MIB
from kdoctor.files.text import read_text
from kdoctor.model.errors import KdoctorError

# Helm runs the templates with the deepest paths first, those of subcharts included.
_PRELUDE = f"templates/{'z/' * 20}z.yaml"  # a .helmignore may well have `*kdoctor*`
_LISTS_DEPENDENCIES = ("Chart.yaml", "requirements.yaml")
_LOCKS = ("Chart.lock", "requirements.lock")
# --api-versions only adds to Helm's built-in list, so this cuts that list off in every chart.
# A copy of KubeVersion would lose its methods.
_ONLY_THE_GIVEN_APIS = """
{{- define "kdoctor.capabilities" }}
  {{- $_ := set .chart "Capabilities" .given }}
  {{- range .chart.Subcharts }}
    {{- include "kdoctor.capabilities" (dict "chart" . "given" $.given) }}
  {{- end }}
{{- end }}
{{- with .Capabilities }}
  {{- $apis := slice .APIVersions (sub (len .APIVersions) COUNT) }}
  {{- $kube := dict "Major" .KubeVersion.Major "Minor" .KubeVersion.Minor }}
  {{- $_ := set $kube "Version" .KubeVersion.Version }}
  {{- $_ := set $kube "GitVersion" .KubeVersion.GitVersion }}
  {{- $_ := set $kube "String" .KubeVersion.String }}
  {{- $given := dict "KubeVersion" $kube "HelmVersion" .HelmVersion "APIVersions" $apis }}
  {{- include "kdoctor.capabilities" (dict "chart" $ "given" $given) }}
{{- end }}
"""


def _prelude(revision: int, given_apis: int) -> str:
    release = {"IsUpgrade": revision > 1, "IsInstall": revision == 1, "Revision": revision}
    text = "".join(
        f'{{{{- $_ := set .Release "{key}" {str(value).lower()} }}}}\n'
        for key, value in release.items()
    )
    return text + (_ONLY_THE_GIVEN_APIS.replace("COUNT", str(given_apis)) if given_apis else "")


def overlay(
    chart: Path, revision: int, given_apis: int, instead: Mapping[str, bytes | None], scratch: Path
) -> Path:
    """`instead` has files that replace the chart's own, unless they are None."""
    given = {_PRELUDE: _prelude(revision, given_apis).encode(), **instead}
    files = {name: content for name, content in given.items() if content is not None}
    target = Path(tempfile.mkdtemp(dir=scratch)) / "chart"
    try:
        if chart.is_dir():
            _of_folder(chart, files, target)
        else:
            _of_archive(chart, files, target)
    except OSError as error:
        problem = error.strerror or "it is not a gzipped tar archive"
        raise KdoctorError(f"The chart {chart.name} cannot be read: {problem}.") from None
    except (tarfile.TarError, EOFError, zlib.error):
        raise KdoctorError(f"The chart {chart.name} is not a whole, gzipped archive.") from None
    return target


def writable_copy(chart: Path, scratch: Path) -> Path:
    """Of a folder, for --dependency-update to write into."""
    target = scratch / "with-dependencies"

    def in_full(relative: re.Match[str]) -> str:
        return f"file://{(chart / relative[1]).resolve()}"

    files = {
        name: re.sub(r"""file://([^\s"',}]+)""", in_full, read_text(chart / name)).encode()
        for name in _LISTS_DEPENDENCIES
        if (chart / name).is_file()
    }
    _link(chart, target, {*files, *_LOCKS, "charts"})
    if (chart / "charts").is_dir():
        shutil.copytree(chart / "charts", target / "charts")
    for name, content in files.items():
        (target / name).write_bytes(content)
    return target


def _of_folder(chart: Path, files: dict[str, bytes], target: Path) -> None:
    if not (chart / "Chart.yaml").is_file():
        raise KdoctorError(f"The folder {chart} is no chart, since it has no Chart.yaml.")
    _link(chart, target, set(files))
    for name, content in files.items():
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        (target / name).write_bytes(content)


def _link(source: Path, target: Path, own: set[str]) -> None:
    """Links to all but the `own` paths, whose folders are real ones, so that no write leads out."""
    target.mkdir()
    for entry in source.iterdir():
        inside = {each.partition("/")[2] for each in own if each.startswith(f"{entry.name}/")}
        if inside:
            _link(entry, target / entry.name, inside)
        elif entry.name not in own:
            (target / entry.name).symlink_to(entry, entry.is_dir())


def _of_archive(chart: Path, files: dict[str, bytes], target: Path) -> None:
    size, root = 0, "chart"
    with tarfile.open(chart, "r:gz") as old, tarfile.open(target, "w:gz", compresslevel=0) as new:
        for member in old:
            if (size := size + member.size + tarfile.BLOCKSIZE) > MOST_CHART_MIB * 2**20:
                limit = f"{MOST_CHART_MIB} MiB"
                raise KdoctorError(f"The chart {chart.name} unpacks to more than {limit}.")
            if member.isfile():
                root, _, name = member.name.partition("/")
                if name not in files:
                    new.addfile(member, old.extractfile(member))
        for name, content in files.items():
            member = tarfile.TarInfo(f"{root}/{name}")
            member.size = len(content)
            new.addfile(member, io.BytesIO(content))
