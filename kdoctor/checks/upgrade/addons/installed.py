"""The add-ons that run, or that will run once the manifests are applied."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from kdoctor.checks.manifests.input.placing import given
from kdoctor.checks.upgrade.addons.images import Patterns, split, version_in
from kdoctor.checks.upgrade.addons.table import Project, projects
from kdoctor.facts.installations.helm.releases import RELEASE_NAME, RELEASE_NAMESPACE, in_force
from kdoctor.model.addons import Version
from kdoctor.model.grouping import grouped
from kdoctor.model.refs import Location, ObjectRef
from kdoctor.model.release import Release
from kdoctor.model.snapshot import Snapshot, derived
from kdoctor.resources.pod_sets import POD_SETS, PodSet, pod_set_queries

_APP = "app.kubernetes.io/"
_OPERATOR = re.compile(
    r"(?:^|-)(?:operator|controller|controller-manager|csi|cni|provisioner|autoscaler|injector)(?:-|$)"
)


@dataclass(frozen=True)
class Member:
    """A workload that may be part of an add-on."""

    ref: ObjectRef
    body: PodSet
    labels: dict[str, str]
    release: Release | None = None
    location: Location | None = None

    @cached_property
    def images(self) -> list[tuple[str, str]]:
        return [split(each.image) for each in self.body.template.spec.containers]

    @property
    def runs(self) -> bool:
        spec = self.body.spec
        return spec.replicas != 0 and not (spec.suspend or self.body.metadata.deletion_timestamp)

    @property
    def app(self) -> str:
        return self.labels.get(f"{_APP}name") or self.labels.get("app", "")

    def charts(self) -> Iterator[tuple[str, str]]:
        """Each with its appVersion. Labels tell of a subchart, and of what Argo CD rendered."""
        if chart := self.labels.get("helm.sh/chart"):
            yield _chart_name(chart), self.labels.get(f"{_APP}version", "")
        if self.release:
            yield _chart_name(self.release.chart), self.release.app_version


@dataclass(frozen=True)
class Installed:
    project: Project
    version: Version | None
    members: tuple[Member, ...]
    basis: str  # where the version was read

    @property
    def ref(self) -> ObjectRef:
        return self.members[0].ref

    @property
    def title(self) -> str:
        return f"{self} in {self.ref.namespace}" if self.ref.namespace else str(self)

    def __str__(self) -> str:
        return f"{self.project.name} {'.'.join(map(str, self.version or ()))}".rstrip()


@derived
def installed(snapshot: Snapshot) -> list[Installed]:
    """One for each add-on, namespace and version."""
    patterns = Patterns(projects(snapshot))
    by_image = [each for member in _members(snapshot) for each in _by_image(patterns, member)]
    places = {(each.project, each.ref.namespace) for each in by_image}
    recognised = {each.ref for each in by_image}
    versions = {(each.project, each.version) for each in by_image}
    # A chart also holds helpers such as Redis, and may deploy its add-on through an operator.
    by_chart = [
        each
        for member in _members(snapshot)
        if member.ref not in recognised
        for each in _by_chart(patterns, member)
        if (each.project, each.ref.namespace) not in places
        and (each.project, each.version) not in versions
    ]
    running = (each for each in (*by_image, *by_chart) if each.members[0].runs)
    alike = grouped(running, lambda each: (each.project, each.ref.namespace, each.version))
    found = []
    for first, *others in alike.values():
        members = {each.ref: each.members[0] for each in (first, *others)}
        found.append(Installed(first.project, first.version, (*members.values(),), first.basis))
    return sorted(found, key=lambda each: (each.project.name.lower(), str(each.ref)))


def unknown_operators(snapshot: Snapshot) -> list[Member]:
    """Workloads that are named like an operator or a driver, and belong to no known add-on."""
    known = {tie for each in installed(snapshot) for one in each.members for tie in _ties(one)}
    patterns = Patterns(projects(snapshot))
    return [
        each
        for each in _members(snapshot)
        if each.runs and any(map(_OPERATOR.search, _names(each)))
        if known.isdisjoint(_ties(each)) and not any(_by_chart(patterns, each))
    ]


def is_the_providers(snapshot: Snapshot, member: Member) -> bool:
    """Whether it comes with the cluster, and is upgraded with it. EKS leaves that to its users."""
    server, labels = snapshot.cluster.version, member.labels
    if "-gke." in server:
        is_rebuilt = any("-gke." in tag for _, tag in member.images)
        return is_rebuilt or labels.get("addonmanager.kubernetes.io/mode") == "Reconcile"
    if re.search(r"\+(k3s|rke2)", server):
        is_rebuilt = any(re.search("(^|/)rancher/", repository) for repository, _ in member.images)
        return is_rebuilt and member.ref.namespace in ("kube-system", "calico-system")
    return labels.get("kubernetes.azure.com/managedby") == "aks"


def _by_image(patterns: Patterns, member: Member) -> Iterator[Installed]:
    containers = member.body.template.spec.containers
    for container, (repository, tag) in zip(containers, member.images, strict=True):
        if not (project := patterns.project_of(repository, member.app)):
            continue
        version, basis = version_in(tag), f"the image {container.image.partition('@')[0]}"
        # A tag such as `latest` overrides what the chart would deploy. A digest usually pins it.
        if not version and not (tag and "@" not in container.image):
            told = [said for name, said in member.charts() if patterns.charts.get(name) is project]
            if patterns.charts.get(member.app) is project:
                told.append(member.labels.get(f"{_APP}version", ""))
            if version := next(filter(None, map(version_in, told)), None):
                basis += ", whose version only its chart or its labels tell"
        yield Installed(project, version, (member,), basis)


def _by_chart(patterns: Patterns, member: Member) -> Iterator[Installed]:
    known = [(name, version_in(said)) for name, said in member.charts() if name in patterns.charts]
    if known:
        name, version = next((each for each in known if each[1]), known[0])
        yield Installed(patterns.charts[name], version, (member,), f"the chart {name}")


@derived
def _members(snapshot: Snapshot) -> list[Member]:
    """With the shortest name first, which is usually that of the main workload."""
    members = {}
    if not snapshot.options.change.offline:
        queries = pod_set_queries(snapshot.options.namespace)
        snapshot.need(*queries.values())
        by_name = {(each.namespace, each.name): each for each in in_force(snapshot)}
        for kind, query in queries.items():
            for each in snapshot.objects(query):
                ref, marks = each.ref(*kind), each.metadata.annotations
                release = by_name.get(
                    (marks.get(RELEASE_NAMESPACE, ""), marks.get(RELEASE_NAME, ""))
                )
                labels = each.template.metadata.labels | each.metadata.labels
                members[ref.key] = Member(ref, each, labels, release)
    for item in given(snapshot):
        manifest = item.manifest
        is_workload = (manifest.group, manifest.kind) in POD_SETS and not manifest.draft
        if is_workload and (body := manifest.shaped(PodSet)):
            labels = body.template.metadata.labels | manifest.marks("labels")
            members[item.ref.key] = Member(item.ref, body, labels, location=manifest.location)
    return sorted(members.values(), key=lambda each: (len(each.ref.name), each.ref.name))


def _names(member: Member) -> list[str]:
    return [member.ref.name, *(each.rpartition("/")[2] for each, _ in member.images[:1])]


def _ties(member: Member) -> set[tuple[str | None, str]]:
    """What the workloads of one installation share."""
    words = [member.labels.get(f"{_APP}{key}") for key in ("instance", "part-of")]
    words += [member.release.name if member.release else None]
    # In kube-system, strangers share a first word (`aws-`) or a folder (`eks/`).
    if member.ref.namespace != "kube-system":
        words += [member.ref.name.partition("-")[0]]
        words += [each.rpartition("/")[0] for each, _ in member.images[:1]]
    else:
        words += [member.ref.name.removesuffix("-operator").removesuffix("-controller")]
    return {(member.ref.namespace, word) for word in words if word}


def _chart_name(chart: str) -> str:
    return re.sub(r"-v?\d+\.\d+.*", "", chart)
