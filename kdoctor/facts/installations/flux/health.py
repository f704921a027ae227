"""What Flux's Kustomizations, HelmReleases and sources report."""

from kdoctor.facts.installations.flux.helm_release import HelmRelease
from kdoctor.facts.installations.flux.kustomization import Kustomization
from kdoctor.facts.installations.health import Reporter, State, Trouble, Words
from kdoctor.model.refs import ObjectRef
from kdoctor.model.shapes import Conditions, Flag, Flags, Shape

_SOURCES = "source.toolkit.fluxcd.io"
_SOURCE_TYPES = {
    "GitRepository": "gitrepositories",
    "OCIRepository": "ocirepositories",
    "HelmRepository": "helmrepositories",
    "HelmChart": "helmcharts",
    "Bucket": "buckets",
}
_AT_WORK = (
    "Progressing",
    "ProgressingWithRetry",
    "Suspended",
    "NewGeneration",
    "HealthCheckCanceled",
)
_FOR_ITS_SOURCE = ("ArtifactFailed", "SourceNotReady", "NoSourceArtifact", "SourceUnavailable")


class _Reference(Shape, frozen=True):
    kind: str = ""
    namespace: str = ""
    name: str = ""


class _Spec(Shape, frozen=True):
    suspend: bool = False
    depends_on: tuple[_Reference, ...] = ()
    source_ref: _Reference | None = None
    chart_ref: _Reference | None = None


class _Flag(Flag, frozen=True):
    reason: str = ""


class _Status(Flags, frozen=True):
    conditions: tuple[_Flag, ...] = ()
    helm_chart: str = ""  # `namespace/name`


class FluxState(State, frozen=True):
    stored_as = "FluxState"
    spec: _Spec = _Spec()
    status: _Status = _Status()

    def trouble(self, kind: str) -> Trouble | None:
        flags = {(each.type, each.status): each for each in self.status.conditions}
        flag = flags.get(("Ready", "False")) or flags.get(("Stalled", "True"))
        if self.spec.suspend or flag is None or flag.reason in _AT_WORK:
            return None
        # After a rollback, Ready tells of that, and another condition of what went wrong.
        if flag.reason.startswith(("Rollback", "Uninstall")):
            flag = flags.get(("Released", "False")) or flags.get(("TestSuccess", "False")) or flag
        if flag.reason == "DependencyNotReady":
            group = (HelmRelease if kind == HelmRelease.kind else Kustomization).group()
            needed = (self._near(group, kind, each) for each in self.spec.depends_on)
            return Trouble(flag.reason, tuple(needed), is_only_waiting=True)
        if flag.reason in _FOR_ITS_SOURCE and (source := self._source):
            return Trouble(flag.reason, (source,), flag.reason != "ArtifactFailed")
        return Trouble(flag.reason, may_be_of_members=flag.reason == "HealthCheckFailed")

    @property
    def is_at_work(self) -> bool:
        return self.status.state_of("Ready") != "True"

    @property
    def _source(self) -> ObjectRef | None:
        if given := self.spec.source_ref or self.spec.chart_ref:
            return self._near(_SOURCES, given.kind, given)
        home, _, name = self.status.helm_chart.partition("/")
        return ObjectRef(_SOURCES, "HelmChart", home, name) if name else None

    def _near(self, group: str, kind: str, given: _Reference) -> ObjectRef:
        return ObjectRef(group, kind, given.namespace or self.metadata.namespace, given.name)


class FluxWords(Words, frozen=True):
    stored_as = "FluxWords"
    status: Conditions = Conditions()

    def about(self, trouble: Trouble) -> str:
        alike = [each for each in self.status.conditions if each.reason == trouble.reason]
        return min(alike, key=lambda each: each.type != "Ready").message if alike else ""


_RESOURCES = {each.kind: each.resource for each in (Kustomization, HelmRelease)}
_RESOURCES |= {kind: f"{plural}.{_SOURCES}" for kind, plural in _SOURCE_TYPES.items()}
REPORTERS = tuple(Reporter(name, kind, FluxState, FluxWords) for kind, name in _RESOURCES.items())
