"""Judge what would happen if a working tree were what Flux or Argo CD deploys."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from kdoctor.commands.preflight import served_by
from kdoctor.facts.objects import removed_apis
from kdoctor.gitops import leftovers, roots, secrecy
from kdoctor.gitops.catalog import Catalog
from kdoctor.gitops.changes import change_of
from kdoctor.gitops.cluster import Cluster, Reader
from kdoctor.gitops.comparison import Difference, differences
from kdoctor.gitops.errors import Unrenderable
from kdoctor.gitops.git import Checkout
from kdoctor.gitops.side import Side
from kdoctor.gitops.survey import Survey
from kdoctor.gitops.verdicts import is_about_the_unchanged, with_verdicts
from kdoctor.gitops.workshop import Workshop
from kdoctor.kube.errors import ApiError
from kdoctor.kube.lists import read_named, visit_each
from kdoctor.kube.source import LiveCluster
from kdoctor.model.errors import KdoctorError
from kdoctor.model.grouping import grouped
from kdoctor.model.operations import Json
from kdoctor.model.options import Options
from kdoctor.model.report import Report, together
from kdoctor.model.snapshot import Snapshot
from kdoctor.model.source import Progress
from kdoctor.model.words import count, some
from kdoctor.tools.helm.rendering import apis_of
from kdoctor.tools.proposal import Proposal
from kdoctor.tools.running import Program

Judge = Callable[[Proposal], Report]


@contextmanager
def surveyed(
    path: Path,
    base: str | None,
    live: LiveCluster | None,
    options: Options,
    seconds: float | None,
    progress: Progress,
) -> Iterator[list[Survey]]:
    """One for each cluster that the checkout deploys to, or for the live one."""
    checkout = Checkout(Program.find("git", "git", seconds), path)
    trees = [checkout.tree] if base is None else [checkout.base(base), checkout.merged_into(base)]
    snapshot = live.open(options) if live else None
    cluster = Cluster(_reader(live, snapshot)) if live and snapshot else None
    with TemporaryDirectory(prefix="kdoctor-", ignore_cleanup_errors=True) as scratch:
        shop = _workshop(checkout, Path(scratch), seconds, snapshot, options.change.target_minor)
        shop.has_a_base = base is not None
        urls = (
            checkout.remotes if cluster else set().union(*(roots.own_urls(shop, e) for e in trees))
        )
        try:
            live_roots = roots.live_roots(shop, cluster, trees[0]) if cluster else {}
        except Unrenderable as error:
            raise KdoctorError(f"kdoctor cannot tell what the cluster deploys: {error}.") from None
        starts = [roots.Start("", [{}, {}])] if cluster else roots.starts(shop, trees, urls)
        surveys = []
        for start in starts:
            real, masked = sides = list[Side](), list[Side]()
            for those in sides:
                for tree, seeds in zip(trees, start.seeds, strict=False):
                    before = those[0].catalog if those else None
                    catalog = Catalog(tree, urls, cluster, those is masked, before)
                    those.append(Side(catalog, seeds, live_roots))
            old, label = real[0] if base is not None else None, start.label if starts[1:] else ""
            surveys.append(Survey(shop, real[-1], old, dict(zip(real, masked, strict=True)), label))
            surveys[-1].run(progress)
        yield surveys


def report_on(surveys: list[Survey], server: str, is_upgrade: bool, judge: Judge) -> Report:
    """`is_upgrade`: with --target-version, what the base has already counts too."""
    hidden = secrecy.hidden_in(pair for each in surveys for pair in each.twins.items())
    reports = []
    for survey in surveys:
        by_cluster = grouped(differences(survey), lambda each: "" if server else each.destination)
        for those in by_cluster.values():
            change = change_of(survey, those, server)
            report = judge(Proposal(change, frozenset(hidden.values)))
            if survey.old and not (server or is_upgrade):
                report = _without_the_old(report, survey, those, judge)
            reports.append(with_verdicts(report, survey, those))
    if not reports:
        nothing = judge(Proposal(change_of(surveys[0], [], server)))
        passed = ("The change touches none of the installations that were found.",)
        quiet = nothing if is_upgrade else replace(nothing, examined=(), untested=())
        reports = [replace(quiet, installations=(), passed=(*passed, *nothing.passed))]
    report = together(reports)
    notes = []
    if files := leftovers.unclaimed(surveys):
        notes.append(f"No installation reads {some(files)}.")
    unread = (*report.unread, *leftovers.gaps(surveys))
    report = replace(report, unread=unread, notes=(*report.notes, *notes))
    return secrecy.without(report if not unread else replace(report, passed=()), hidden)


def _without_the_old(
    report: Report, survey: Survey, those: list[Difference], judge: Judge
) -> Report:
    """With no cluster to say that it fails, what was just as wrong at the base is no news."""
    suspects = [each for each in report.findings if is_about_the_unchanged(each, those)]
    if not suspects:
        return report
    unchanged = [replace(e, new=e.old, after=e.before) for e in those if e.old and e.before]
    old = {(e.id, e.evidence) for e in judge(Proposal(change_of(survey, unchanged, ""))).findings}
    known = [each for each in suspects if (each.id, each.evidence) in old]
    alarms = sum(each.severity != "info" for each in known)
    note = f"Left out: {count(alarms, 'finding')} that the base has too. Drop --base to see all."
    return replace(
        report,
        findings=tuple(each for each in report.findings if each not in known),
        notes=(*report.notes, *([note] if alarms else [])),
    )


def _workshop(
    checkout: Checkout,
    scratch: Path,
    seconds: float | None,
    snapshot: Snapshot | None,
    target: int | None,
) -> Workshop:
    if snapshot:
        served = apis_of(snapshot.discovery.resources) | snapshot.discovery.failed.keys()
        return Workshop(checkout, scratch, seconds, snapshot.cluster.version, lambda _: served)
    minor = target or removed_apis.table().through
    return Workshop(
        checkout,
        scratch,
        seconds,
        f"v1.{minor}.0",
        lambda ask: served_by(minor, ask()) | roots.custom_apis(checkout.tree),
        not target,
    )


def _reader(live: LiveCluster, snapshot: Snapshot) -> Reader:
    def read(group: str, kind: str, namespace: str | None, name: str | None) -> list[Json]:
        if not (resource := snapshot.discovery.of_kind(group, kind)):
            if failure := snapshot.discovery.group_failure(group):
                raise Unrenderable(f"the API {group} fails ({failure})")
            return []
        if snapshot.excludes(resource.name):
            raise Unrenderable(f"{resource.name} are excluded")
        found: list[Json] = []
        try:
            if name:
                return list(read_named(live.client, resource, namespace, [name]).values())
            visit_each(live.client, resource, None, {"limit": 250}, found.append)
        except ApiError as error:
            raise Unrenderable(f"{resource.name} cannot be listed ({error.reason})") from None
        return [{"apiVersion": resource.api_version, "kind": kind, **each} for each in found]

    return read
