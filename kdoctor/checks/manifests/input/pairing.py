"""Which of the new manifests follow which of the installations that the user has named."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from kdoctor.checks.manifests.deployers.kinds import deployer_kind, fields_set, is_written
from kdoctor.checks.manifests.input.bundles import (
    Bundle,
    chart_name,
    commonest,
    split,
    with_neighbours,
)
from kdoctor.facts import installations
from kdoctor.facts.installations.helm import releases as helm
from kdoctor.facts.installations.installation import NOT_INSTALLED, Installation
from kdoctor.facts.installations.lookup import NoSuchInstallation
from kdoctor.facts.installations.tools import as_parent
from kdoctor.model.grouping import grouped
from kdoctor.model.manifest import Manifest
from kdoctor.model.refs import Key
from kdoctor.model.release import Release
from kdoctor.model.snapshot import Snapshot, derived, for_each


@dataclass(frozen=True, eq=False)
class Old:
    """Old manifests, or an installation in the cluster. With neither, it could not be read."""

    written: str
    bundle: Bundle | None = None
    installation: Installation | None = None
    release: Release | None = None

    @property
    def is_a_release(self) -> bool:
        return bool(self.release or (self.bundle and self.bundle.is_chart))

    @property
    def names(self) -> set[str]:
        return self.bundle.names if self.bundle else {self.release.name} if self.release else set()

    @property
    def charts(self) -> set[str]:
        if self.bundle:
            return self.bundle.charts
        return {chart_name(self.release.chart)} if self.release else set()

    @cached_property
    def keys(self) -> list[Key]:
        if self.bundle:
            return [each.ref().key for each in self.bundle.manifests]
        return sorted(self.installation.members, key=str) if self.installation else []

    @cached_property
    def _by_name(self) -> dict[tuple[str, str, str], list[Key]]:
        return grouped(self.keys, lambda key: (key[0], key[1], key[3]))

    def namesakes(self, manifest: Manifest) -> list[Key]:
        """Its objects that the manifest may stand for, whose namespace may yet be unknown."""
        alike = self._by_name.get((manifest.group, manifest.kind, manifest.name), ())
        return [k for k in alike if not (k[2] and manifest.namespace) or k[2] == manifest.namespace]


class Pair(NamedTuple):
    bundle: Bundle
    old: Old | None


@derived
def all_bundles(snapshot: Snapshot) -> list[Bundle]:
    change = snapshot.options.change
    found = split(change.manifests)
    deployers = {each.deployer for each in found}
    return [*found, *(Bundle((), each) for each in change.deployments if each not in deployers)]


@derived
def bundles(snapshot: Snapshot) -> list[Bundle]:
    """Those that are meant for this cluster."""
    return [
        each
        for each in all_bundles(snapshot)
        if not ((own := deployer_of(snapshot, each)) and is_remote(snapshot, own))
    ]


def is_remote(snapshot: Snapshot, deployer: Manifest) -> bool:
    """Whether it deploys to another cluster than the one at hand, if there is one."""
    kind = deployer_kind(deployer.group, deployer.kind)
    if kind is None or snapshot.options.change.offline:
        return False
    if parent := as_parent(deployer):
        return not parent.is_local(snapshot)
    return bool(fields_set(deployer.body, [kind.remote_with]))


@derived
def olds(snapshot: Snapshot) -> list[Old]:
    """What --replaces names."""
    change = snapshot.options.change
    # With several releases, -n cannot say where each is.
    is_one = len(change.replaces) == 1 == len(bundles(snapshot))

    def of(written: str) -> list[Old]:
        if written in change.replaced:
            return [Old(written, each) for each in split(change.replaced[written])]
        return [_live(snapshot, written, installations.find(snapshot, written, not is_one))]

    has_input = change.manifests or change.command
    named = (each for each in change.replaces if each != "none" and has_input)
    return [old for those in for_each(of, named) for old in those]


@derived
def pairs(snapshot: Snapshot) -> list[Pair]:
    new, named = bundles(snapshot), olds(snapshot)
    found = {each: old for each in new if (old := _deployed_now(snapshot, each))}
    if len(new) == len(named) == 1 and not found:
        return [Pair(new[0], named[0])]
    wholes = [each for each in new if each.is_chart or each.deployer]
    given = Bundle(tuple(m for each in new if not each.deployer for m in each.manifests))
    found |= _matched([each for each in wholes if each not in found], named, given)
    free = [old for old in named if old not in found.values()]
    return [
        pair
        for each in new
        for pair in (
            [Pair(each, found.get(each))] if each in wholes else _shared(each, named, free)
        )
    ]


def _matched(new: Sequence[Bundle], named: Sequence[Old], given: Bundle) -> dict[Bundle, Old]:
    """A release has one successor. An Application or a folder may hold several charts."""
    fits = {
        (bundle, old): _fit(bundle, old)
        for bundle in new
        for old in named
        if not (bundle.deployer and _precedes(given, old, named, bundle))
    }
    found: dict[Bundle, Old] = {}
    for bundle, old in sorted(fits, key=fits.__getitem__, reverse=True):
        is_taken = old.is_a_release and old in found.values()
        if any(fits[bundle, old]) and not (is_taken or bundle in found):
            found[bundle] = old
    return found


def _precedes(given: Bundle, old: Old, named: Sequence[Old], rendered: Bundle) -> bool:
    """Whether it is the old version of the -f manifests, and so not that of a rendering."""
    to_given, to_rendered = _fit(given, old), _fit(rendered, old)
    if old.is_a_release and to_rendered[:2] > to_given[:2]:
        return False
    shared = {key for each in rendered.manifests for key in old.namesakes(each)}
    has_others = any(key not in shared for each in given.manifests for key in old.namesakes(each))
    is_the_best = to_given[2] == max(_fit(given, each)[2] for each in named)
    return (is_the_best and has_others) or to_given[2] >= max(to_rendered[2], 1)


def _fit(bundle: Bundle, old: Old) -> tuple[bool, bool, int]:
    """By the release's name, then by its chart, and then by the objects in common."""
    homes = {key[2] for key in old.keys} - {None}
    is_near = not (homes and bundle.namespaces) or not homes.isdisjoint(bundle.namespaces)
    is_its_name = is_near and bool(bundle.names & old.names)
    is_anothers = bool(bundle.names and old.names) and not is_its_name
    is_its_chart = is_near and not is_anothers and bool(bundle.charts & old.charts)
    return is_its_name, is_its_chart, sum(bool(old.namesakes(each)) for each in bundle.manifests)


def _shared(plain: Bundle, named: Sequence[Old], free: Sequence[Old]) -> Iterator[Pair]:
    """Each plain manifest goes to the installation that has its object."""

    def holder(manifest: Manifest) -> Old | None:
        return next((old for old in (*free, *named) if old.namesakes(manifest)), None)

    for old, those in with_neighbours(plain.manifests, holder).items():
        yield Pair(Bundle(tuple(those)), old or next(iter(free), None))


def _live(snapshot: Snapshot, written: str, installation: Installation | None) -> Old:
    record = installation.record if installation else None
    release = helm.stored_in(snapshot, record) if record else None
    return Old(written, installation=installation, release=release)


def _deployed_now(snapshot: Snapshot, bundle: Bundle) -> Old | None:
    """What the object that --rendered names has deployed so far."""
    written, own = bundle.deployer, deployer_of(snapshot, bundle)
    change = snapshot.options.change
    if written and written in change.deployments and written in change.replaced:
        return Old(written, Bundle(change.replaced[written]))
    if not (written and installations.is_a_parent(written)) or change.offline:
        return None
    if own:
        written = f"{own.kind}/{own.namespace or default_home(snapshot)}/{own.name}"
    try:
        found = installations.find(snapshot, written, anywhere=True)
    except NoSuchInstallation:
        if own:
            return None
        raise
    return None if found and found.unread == NOT_INSTALLED else _live(snapshot, written, found)


@derived
def deployer_of(snapshot: Snapshot, bundle: Bundle) -> Manifest | None:
    """The object that --rendered names, if it is among the manifests."""
    if deployment := snapshot.options.change.deployments.get(bundle.deployer or ""):
        return deployment.definition
    for each in snapshot.options.change.manifests if bundle.deployer else ():
        home, kind = each.namespace or default_home(snapshot), deployer_kind(each.group, each.kind)
        if kind and kind.render and is_written(bundle.deployer or "", each.kind, home, each.name):
            return each
    return None


def default_home(snapshot: Snapshot) -> str:
    return snapshot.options.change.home or snapshot.default_namespace


@derived
def home_of(snapshot: Snapshot, pair: Pair) -> str | None:
    """Where its manifests go if they name no namespace. None if nothing tells."""
    bundle, old = pair
    told = snapshot.options.change.home
    if (own := deployer_of(snapshot, bundle)) and (kind := deployer_kind(own.group, own.kind)):
        return kind.target_of(own.body) or own.namespace or told
    is_alone = len(pairs(snapshot)) == 1 and not bundle.deployer
    installation = old.installation if old else None
    if installation and installation.home:
        return installation.home
    # -n may only have said where the Application or the HelmRelease itself is.
    if is_alone and told and not (installation and installation.ref.namespace == told):
        return told
    if printed := bundle.printed_namespace or (old and old.bundle and old.bundle.printed_namespace):
        return printed
    if old and old.release:
        return old.release.namespace
    if old and installation:
        unplaced = (each for each in bundle.manifests if not each.namespace)
        homes = commonest(key[2] for each in unplaced for key in old.namesakes(each))
        return _preferring(told, homes) or told
    if not bundle.is_chart:
        return told
    live = [each.namespace for each in namesake_releases(snapshot, bundle)]
    named = [each for each in bundle.namespaces if each != "kube-system"]
    if len(live) == 1:
        return live[0]
    if is_alone:
        return next((each for each in (*named, default_home(snapshot)) if each in live), None)
    return _preferring(told, [each for each in named if each in live] or named) or told


@derived
def namesake_releases(snapshot: Snapshot, bundle: Bundle) -> list[Release]:
    """The live releases that a chart may be an upgrade of, where -n does not say where it goes."""
    if len(pairs(snapshot)) == 1:
        # One chart may well be checked with rights in just one namespace.
        records = (query for _, query in helm.records_in(None, "which release the chart upgrades"))
        if snapshot.options.change.home or not snapshot.has(*records):
            return []
    found = []
    for release, _ in helm.releases(snapshot):
        if release.name in bundle.names or chart_name(release.chart) in bundle.charts:
            old = Old(release.name, None, helm.installation(snapshot, release), release)
            is_its_name, is_its_chart, in_common = _fit(bundle, old)
            if is_its_name or (is_its_chart and in_common):
                found.append(release)
    return found


def _preferring(told: str | None, homes: Iterable[str]) -> str | None:
    return min(homes, key=lambda each: each != told, default=None)
