"""Tells apart the releases in one stream of manifests, such as helmfile prints."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import TypeVar

from kdoctor.facts.installations.helm.applying import HELM_HOOK
from kdoctor.facts.installations.helm.releases import RELEASE_NAME
from kdoctor.model.grouping import grouped
from kdoctor.model.manifest import Manifest

T = TypeVar("T")
K = TypeVar("K", bound=Hashable)

_UNNAMED = ("release-name", "RELEASE-NAME")  # what `helm template` uses when given no name


@dataclass(frozen=True, eq=False)
class Bundle:
    """Manifests that one tool applies in one go."""

    manifests: tuple[Manifest, ...]
    emptied: str | None = None  # a deployer that renders nothing

    @cached_property
    def is_chart(self) -> bool:
        return any(each.location.template for each in self.manifests)

    @property
    def deployer(self) -> str | None:
        return self.manifests[0].deployer if self.manifests else self.emptied

    @cached_property
    def charts(self) -> set[str]:
        rendered = {each.chart for each in self.manifests if not each.from_crds_folder} - {""}
        labelled = {each.marks("labels").get("helm.sh/chart", "") for each in self.manifests}
        return rendered or {chart_name(each) for each in labelled} - {""}

    @cached_property
    def names(self) -> set[str]:
        """Of the Helm releases that its manifests claim to be part of."""
        return set(filter(None, map(own_release, self.manifests)))

    @cached_property
    def namespaces(self) -> list[str]:
        """Those that its manifests name, the commonest first."""
        return commonest(each.namespace for each in self.manifests)

    @property
    def printed_namespace(self) -> str | None:
        return next((each.printed.namespace for each in self.manifests if each.printed), None)

    def __str__(self) -> str:
        if self.deployer:
            return self.deployer
        if self.is_chart and len(self.names) == 1:
            return f"the release {min(self.names)}"
        return f"the chart {min(self.charts)}" if self.charts else "the other manifests"


def split(manifests: Sequence[Manifest]) -> list[Bundle]:
    """In the order of the stream. Plain manifests beside a single chart count as part of it."""
    bundles = []
    for deployer, those in grouped(manifests, lambda each: each.deployer).items():
        templated = (each for each in those if each.location.template)
        runs = groupby(templated, lambda each: (each.chart, each.printed))
        releases = [release for _, run in runs for release in _releases(list(run))]
        if deployer or len(releases) < 2:
            bundles.append(Bundle(tuple(those)))
        else:
            plain = [each for each in those if not each.location.template]
            bundles += [Bundle(tuple(each)) for each in (*releases, plain) if each]
    return bundles


def _releases(run: list[Manifest]) -> Iterator[list[Manifest]]:
    """Of one chart. Helm sorts a release by kind, so a kind that comes again starts the next."""
    if run[0].printed:
        yield run
        return
    names = [own_release(each) for each in run]
    last = {name: index for index, name in enumerate(names)}
    start = 0
    seen: dict[Hashable, int] = {}  # where each template last gave each kind
    for index, each in enumerate(run):
        slot = each.location.template, each.kind, HELM_HOOK in each.marks("annotations")
        before = seen.get(slot, -1)
        if before >= start and not each.from_crds_folder:
            name, earlier = names[index], names[before]
            is_another = name and earlier and name != earlier and last[earlier] < index
            if is_another or run[index - 1].kind != each.kind:
                end = index
                while end > before + 1 and (
                    run[end - 1].from_crds_folder or earlier != name == names[end - 1] is not None
                ):
                    end -= 1
                yield run[start:end]
                start = end
        seen[slot] = index
    yield run[start:]


def with_neighbours(items: Sequence[T], key: Callable[[T], K | None]) -> dict[K | None, list[T]]:
    """Groups them. An item with no key stays with the one before it, or else with the first."""
    keys = [key(each) for each in items]
    current = next(filter(None, keys), None)
    groups: dict[K | None, list[T]] = {}
    for item, own in zip(items, keys, strict=True):
        current = own or current
        groups.setdefault(current, []).append(item)
    return groups


def commonest(namespaces: Iterable[str | None]) -> list[str]:
    return [name for name, _ in Counter(filter(None, namespaces)).most_common()]


def chart_name(with_version: str) -> str:
    return re.sub(r"-v?\d+\.\d.*", "", with_version)


def release_label(labels: dict[str, str]) -> str | None:
    # Without `heritage`, a `release` label usually names the Prometheus that is to scrape it.
    older_style = labels.get("release") if "heritage" in labels else None
    return labels.get("app.kubernetes.io/instance") or older_style


def own_release(manifest: Manifest) -> str | None:
    if manifest.printed:
        return manifest.printed.name
    annotated = manifest.marks("annotations").get(RELEASE_NAME)
    name = annotated or release_label(manifest.marks("labels"))
    return None if name in _UNNAMED else name
