"""What each project says about Kubernetes versions, with a team's own entries on top."""

from dataclasses import dataclass
from functools import cache, cached_property
from importlib.resources import files

import msgspec
import yaml

from kdoctor.model.addons import (
    ENDLESS,
    AddOn,
    Minors,
    Version,
    Versions,
    parse_minors,
    parse_versions,
)
from kdoctor.model.errors import KdoctorError, did_you_mean
from kdoctor.model.grouping import grouped
from kdoctor.model.snapshot import Snapshot, derived


class _Table(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    through: str
    addons: tuple[AddOn, ...]


@dataclass(frozen=True)
class Statement:
    """What one entry says about one version."""

    entry: AddOn
    supports: Minors | None
    requires: Minors | None

    @property
    def minors(self) -> Minors:
        both = [each for each in (self.supports, self.requires) if each]
        return Minors(max(each.low for each in both), min(each.high for each in both))

    @property
    def is_only_a_minimum(self) -> bool:
        return not self.supports and self.minors.high == ENDLESS


@dataclass(frozen=True, eq=False)
class Project:
    entries: tuple[AddOn, ...]  # the first that knows a version decides

    @property
    def name(self) -> str:
        return self.entries[-1].name

    @property
    def retirement(self) -> AddOn | None:
        return next((each for each in self.entries if each.retired), None)

    @property
    def is_in_lockstep(self) -> bool:
        return any(each.lockstep for each in self.entries)

    @cached_property
    def listed(self) -> list[tuple[Version, Statement]]:
        """Each version at which the statement changes, from the oldest."""
        keys = (key for each in self.entries for key in (*each.supports, *each.requires))
        versions = sorted({parse_versions(key).first for key in keys})
        return [(each, said) for each in versions if (said := self.statement(each))]

    def statement(self, version: Version) -> Statement | None:
        for entry in self.entries:
            supports, requires = _row(entry.supports, version), _row(entry.requires, version)
            if entry.lockstep and version[0] == 1:
                supports = supports or Minors(version[1], version[1])
            if supports or requires:
                return Statement(entry, supports, requires)
        return None


def _row(rows: dict[str, str], version: Version) -> Minors | None:
    """The one that starts last, so that `1.9.6` refines `1.9`."""
    spans: dict[Versions, str] = {parse_versions(key): value for key, value in rows.items()}
    span = max((each for each in spans if each.has(version)), default=None)
    return parse_minors(spans[span]) if span else None


@cache
def built_in() -> _Table:
    text = files(__package__).joinpath("addons.yaml").read_text(encoding="utf-8")
    # Scalars stay text, or 1.30 would become 1.3.
    loader = yaml.CBaseLoader if yaml.__with_libyaml__ else yaml.BaseLoader
    return msgspec.convert(yaml.load(text, loader), _Table, strict=False)


def newest_kubernetes(entry: AddOn) -> int:
    """The last that its source could know of."""
    named = (built_in().through, *entry.supports.values(), *entry.requires.values())
    return max(each.high for each in map(parse_minors, named) if each.high != ENDLESS)


@derived
def projects(snapshot: Snapshot) -> list[Project]:
    entries = (*snapshot.options.addons, *built_in().addons)
    found = [Project(tuple(e)) for e in grouped(entries, lambda each: each.name.lower()).values()]
    for project in found:
        if not any(each.images or each.charts for each in project.entries):
            hint = did_you_mean(project.name, [each.name for each in built_in().addons])
            raise KdoctorError(
                f"The add-on {project.name} in the configuration needs images or charts, since "
                f"the built-in table has none of that name{hint or '.'}"
            )
    return found


def show(version: Version) -> str:
    return ".".join(map(str, version if version[2] else version[:2]))


def cited(entry: AddOn) -> str:
    return f"source: {entry.source or 'the configuration'}" + (
        f" ({entry.date})" if entry.date else ""
    )
