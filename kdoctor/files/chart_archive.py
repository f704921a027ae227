"""The files of a Helm chart, from its folder or its archive, with those of its subcharts."""

import io
import os
import re
import tarfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path
from typing import Any

from kdoctor.files.quick_yaml import load
from kdoctor.files.text import decode
from kdoctor.model.errors import KdoctorError
from kdoctor.model.json_fields import maps

MOST_CHART_MIB = 100  # as in Helm
_MOST_DEPTH = 16
_LOOKUP = re.compile(rb'\blookup\s+["`$(.]')


@dataclass(frozen=True)
class ChartFiles:
    files: dict[str, bytes]  # by their paths within the chart, without charts/
    subcharts: tuple["ChartFiles", ...] = ()

    @cached_property
    def metadata(self) -> dict[str, Any]:
        return self.map_in("requirements.yaml") | self.map_in("Chart.yaml")

    @property
    def name(self) -> str:
        return str(self.metadata.get("name") or "")

    @cached_property
    def dependencies(self) -> list[dict[str, Any]]:
        return maps(self.metadata, "dependencies")

    @cached_property
    def subcharts_by_alias(self) -> dict[str, "ChartFiles"]:
        found: dict[str, ChartFiles] = {}
        for chart in self.subcharts:
            uses = [each for each in self.dependencies if each.get("name") == chart.name]
            found |= {str(each.get("alias") or chart.name): chart for each in uses or [{}]}
        return found

    @property
    def uses_lookup(self) -> bool:
        own = (data for path, data in self.files.items() if path.startswith("templates/"))
        return any(map(_LOOKUP.search, own)) or any(each.uses_lookup for each in self.subcharts)

    def text(self, path: str) -> str:
        return decode(self.files.get(path, b""), "replace")

    def map_in(self, path: str) -> dict[str, Any]:
        """Helm has read the file already, so what cannot be read here merely tells nothing."""
        try:
            documents = load(self.text(path), path)
        except KdoctorError:
            return {}
        return next((each for each in documents if isinstance(each, dict)), {})


def read_chart_files(path: Path) -> ChartFiles:
    budget = _Budget(str(path))
    try:
        found = (
            _in_folder(path, budget) if path.is_dir() else _in_archive(path.read_bytes(), budget)
        )
        chart = _nested(dict(found), budget, 0)
    except OSError as error:
        raise KdoctorError(f"cannot read the chart {path}: {error.strerror or error}") from None
    except (tarfile.TarError, EOFError, zlib.error):
        raise KdoctorError(f"the chart {path} is, or holds, a damaged archive") from None
    if "Chart.yaml" not in chart.files:
        raise KdoctorError(f"{path} is no Helm chart, since it has no Chart.yaml")
    return chart


class _Budget:
    def __init__(self, chart: str) -> None:
        self.chart, self.left = chart, MOST_CHART_MIB * 2**20

    def spend(self, size: int) -> None:
        self.left -= size + 512  # so that empty files count too
        if self.left < 0:
            raise KdoctorError(f"the chart {self.chart} is larger than {MOST_CHART_MIB} MiB")


def _in_folder(folder: Path, budget: _Budget) -> Iterator[tuple[str, bytes]]:
    listing = folder / ".helmignore"
    rules = decode(listing.read_bytes(), "replace").split("\n") if listing.is_file() else []

    def is_ignored(path: Path) -> bool:
        return any(_ignores(rule.strip(), path, folder) for rule in rules)

    for parent, folders, names in os.walk(folder, followlinks=True):
        folders[:] = sorted(e for e in folders if e[0] != "." and not is_ignored(Path(parent, e)))
        budget.spend(0)
        for path in (Path(parent, each) for each in sorted(names)):
            if path.is_file() and not is_ignored(path):
                budget.spend(path.stat().st_size)
                yield path.relative_to(folder).as_posix(), path.read_bytes()


def _ignores(rule: str, path: Path, chart: Path) -> bool:
    """A rule of .helmignore. One with a slash before its end is about the whole path."""
    whole = path.parts[len(chart.parts) :] if "/" in rule.rstrip("/") else (path.name,)
    wanted = rule.strip("/").split("/")
    fits = len(wanted) == len(whole) and all(map(fnmatchcase, whole, wanted))
    return fits and not rule.startswith("#") and (path.is_dir() or not rule.endswith("/"))


def _in_archive(packed: bytes, budget: _Budget) -> Iterator[tuple[str, bytes]]:
    """Nothing is written to disk, so no path in it can do harm."""
    with tarfile.open(fileobj=io.BytesIO(packed), mode="r:gz") as archive:
        for member in archive:
            budget.spend(member.size)
            if member.isfile() and (stream := archive.extractfile(member)):
                yield member.name.removeprefix("./").partition("/")[2], stream.read()


def _nested(files: dict[str, bytes], budget: _Budget, depth: int) -> ChartFiles:
    own: dict[str, bytes] = {}
    inner: dict[str, dict[str, bytes]] = {}
    for path, data in files.items():
        folder, _, rest = path.partition("/")
        name, _, within = rest.partition("/")
        if folder != "charts":
            own[path] = data
        elif name.startswith(("_", ".")) or depth >= _MOST_DEPTH:
            continue
        elif within:
            inner.setdefault(name, {})[within] = data
        elif name.endswith(".tgz"):
            inner[name] = dict(_in_archive(data, budget))
    charts = (each for each in inner.values() if "Chart.yaml" in each)
    return ChartFiles(own, tuple(_nested(each, budget, depth + 1) for each in charts))
