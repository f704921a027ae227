"""Which add-on an image is, wherever it was copied to, and which version."""

import re
from collections.abc import Sequence
from functools import cache

from kdoctor.checks.upgrade.addons.table import Project
from kdoctor.model.addons import Version
from kdoctor.resources.pods import split_image

_REBUILT = re.compile(r"(?:-(?:amd64|arm64|arm|fips|ubi\d*))+$")
_COPIED = ("mirrored-", "hardened-")  # as in rancher/mirrored-flannelcni-flannel
_VERSION = re.compile(r"(?:^|[-_])v?(\d{1,9})\.(\d{1,9})(?:\.(\d{1,9}))?")


@cache
def split(image: str) -> tuple[str, str]:
    """The repository, without the marks of a rebuild, and the tag."""
    repository, tag = split_image(image)
    return _REBUILT.sub("", repository.lower()), tag


def version_in(tag: str) -> Version | None:
    """Also of `v1.11.4-eksbuild.2` and `stable-2.14.10`."""
    found = _VERSION.search(tag)
    return (int(found[1]), int(found[2]), int(found[3] or 0)) if found else None


class Patterns:
    """The images and charts of all projects. The longest pattern wins, and then a team's own."""

    def __init__(self, projects: Sequence[Project]) -> None:
        entries = [(entry, each) for each in reversed(projects) for entry in each.entries]
        self.charts = {name: each for entry, each in entries for name in entry.charts}
        images = {split(image)[0]: each for entry, each in entries for image in entry.images}
        self._names = {_flat(image): each for image, each in images.items() if "/" not in image}
        self._paths = {_flat(image): each for image, each in images.items() if "/" in image}
        self._last_parts = {(image.rpartition("/")[2], each) for image, each in images.items()}

    def project_of(self, repository: str, app: str = "") -> Project | None:
        """`app` is the name in the workload's labels."""
        name = repository.rpartition("/")[2]
        # Mirrors put their own folders in front, and some turn each slash into a dash.
        names = _endings(name) if name.startswith(_COPIED) else (_flat(name),)
        matches = (*map(self._paths.get, _endings(repository)), *map(self._names.get, names))
        if found := next(filter(None, matches), None):
            return found
        # Others drop the folders, and a name such as `controller` says nothing without the label.
        labelled = self.charts.get(app)
        return labelled if labelled and (name, labelled) in self._last_parts else None


@cache
def _flat(repository: str) -> str:
    return re.sub(r"[-/_]+", "-", repository)


@cache
def _endings(repository: str) -> tuple[str, ...]:
    words = _flat(repository).split("-")
    return tuple("-".join(words[start:]) for start in range(len(words)))
