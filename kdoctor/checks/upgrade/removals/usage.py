"""Uses of an outgoing API that no manifest shows: calls, stored objects, and CRD versions."""

from collections.abc import Iterator

from msgspec.structs import replace

from kdoctor.checks.manifests.crds.version_users import RECENT, users_of
from kdoctor.checks.manifests.input.placing import given
from kdoctor.checks.upgrade.removals.apis import outgoing
from kdoctor.checks.upgrade.removals.callers import Suspect, suspects
from kdoctor.checks.upgrade.schedule import due
from kdoctor.facts.installations.helm.releases import are_all_read
from kdoctor.facts.objects.removed_apis import removal_of, removed_by
from kdoctor.facts.workloads.logs import ContainerLog
from kdoctor.model.check import Code
from kdoctor.model.findings import Finding, Fix, Passed, Result, Untested
from kdoctor.model.queries import SWEEP, Metric, Objects
from kdoctor.model.refs import ObjectRef, crd_ref, join_api_version, minor_of
from kdoctor.model.shapes import KubeObject, Shape
from kdoctor.model.snapshot import Snapshot, all_of
from kdoctor.model.words import count, some
from kdoctor.resources.crds import CRDS
from kdoctor.resources.sweep import by_resource, unswept

CODES = {
    "removed-api-called": Code(
        "Since this API server started, some client has called an API that the target does not "
        "serve. It is an error on the workload whose log has the server's warning about that API.",
        "Find the client in the audit log, by the annotation k8s.io/deprecated, and upgrade it.",
    ),
    "removed-api-has-objects": Code(
        "The type is served only as an alpha version that the target removes, or has no "
        "successor. The target may not be able to read its objects.",
        "Save what you need of them, and delete them before the upgrade.",
    ),
    "deprecated-crd-version-in-use": Code(
        "A version that its CRD marks as deprecated is used by a Helm release, a GitOps inventory "
        "or a client of the last 30 days.",
        "Move those users to another version, before an upgrade of the operator drops it.",
    ),
}
_CALLS = Metric(
    "apiserver_requested_deprecated_apis", "calls to removed APIs, by the server's metrics"
)
_FIRST_WITH_METRIC = 19
_MOST_NAMED = 6


class _Lifecycle(Shape, frozen=True):
    name: str = ""
    served: bool = False
    deprecated: bool = False


class _Lifecycles(Shape, frozen=True):
    versions: tuple[_Lifecycle, ...] = ()


class CrdDeprecations(KubeObject, frozen=True):
    stored_as = "CrdDeprecations"
    spec: _Lifecycles = _Lifecycles()


DEPRECATIONS = Objects(CRDS.resource, CrdDeprecations, optional="deprecated versions of CRDs")


def run(snapshot: Snapshot, target: int) -> Iterator[Result]:
    snapshot.need(SWEEP, _CALLS, DEPRECATIONS)
    calls, deprecated = list(_calls(snapshot, target)), _deprecated(snapshot)
    versions = all_of(_in_use(snapshot, *each) for each in deprecated)
    yield from (*calls, *_stored_objects(snapshot, target), *versions)
    if outgoing(snapshot, target) and not calls and snapshot.has(_CALLS):
        if (minor_of(snapshot.cluster.version) or 0) < _FIRST_WITH_METRIC:
            why = f"servers count them from 1.{_FIRST_WITH_METRIC} on"
            yield Untested(None, "unknown", f"calls to removed APIs, since {why}.", minor=True)
        else:
            yield Passed(
                f"Since it started, this API server has counted no call to an API that 1.{target} "
                "removes."
            )
    if deprecated and not versions and are_all_read(snapshot) and not unswept(snapshot):
        yield Passed(
            f"No Helm release, GitOps inventory or write of the last {RECENT.days} days uses a "
            f"deprecated version of a CRD ({count(len(deprecated), 'version')})."
        )


def _calls(snapshot: Snapshot, target: int) -> Iterator[Finding | Untested]:
    tried = {(each.manifest.api_version, each.ref.kind) for each in given(snapshot)}
    labels = "group", "version", "resource", "removed_release"
    counted = snapshot.answer(_CALLS).value or ()
    series = {tuple(each.get(label, "") for label in labels) for each in counted}
    for group, version, plural, release in sorted(series):
        resource = snapshot.discovery.named(f"{plural}.{group}".rstrip("."))
        api_version = join_api_version(group, version)
        kind = resource.kind if resource else ""
        removal = removal_of(api_version, kind)
        removed_in = minor_of(release) or (removal and removal.removed_in)
        if not removed_in or removed_in > target:
            continue
        api = ObjectRef("", "API", None, f"{plural}.{version}.{group}".rstrip("."))
        able = suspects(snapshot, resource, api_version) if resource else []
        finding = Finding(
            code="removed-api-called",
            severity="warning",
            object=api,
            message=f"A client calls {api_version} {plural}, which 1.{target} does not serve.",
            evidence=(
                f"the metric {_CALLS.name} has counted it since this API server started",
                *([str(removal)] if removal else []),
            ),
            details={"apiVersion": api_version},
            fix=CODES["removed-api-called"].fix,
            schedule=due(snapshot, removed_in),
        )
        yield from (_of_caller(finding, each.workload, each.log) for each in able if each.log)
        # kdoctor and the garbage collector list the first version, and `-f` is dry-run as it is.
        if (resource and version == resource.versions[0]) or (api_version, kind) in tried:
            why = "kdoctor calls it too, so the metric cannot show whether other clients do"
            yield Untested(api, "own-calls", why)
        else:
            yield _suspecting(finding, plural, able) if able else finding


def _suspecting(call: Finding, plural: str, able: list[Suspect]) -> Finding:
    names = some((each.workload for each in able), _MOST_NAMED)
    first = (
        "Other clients may call it too"
        if any(each.log for each in able)
        else f"Look first at {names}, and upgrade what uses the old version"
    )
    cure = f"{first}. The audit log names every client, by the annotation k8s.io/deprecated"
    hint = f"these workloads have rights on {plural}: {names}"
    return replace(call, evidence=(*call.evidence, hint), fix=Fix.manual(cure))


def _of_caller(call: Finding, workload: ObjectRef, log: ContainerLog) -> Finding:
    logged = f"its container {log.query.container} has logged the server's warning about that API"
    return replace(
        call,
        severity="error",
        object=workload,
        part=call.object.name,
        message=call.message.replace("A client", str(workload), 1),
        evidence=(logged, *call.evidence),
        fix=Fix.manual("Upgrade the workload to a version that uses the replacement"),
    )


def _stored_objects(snapshot: Snapshot, target: int) -> Iterator[Finding]:
    for name, entries in by_resource(snapshot).items():
        resource = entries[0].resource
        removal = removed_by(target, resource.api_version, resource.kind)
        is_alpha = "alpha" in resource.api_version
        if removal and (is_alpha or "/" not in removal.replacement):
            yield Finding(
                code="removed-api-has-objects",
                severity="error" if is_alpha else "warning",
                object=ObjectRef("", "API", None, name),
                message=f"The cluster has {count(len(entries), 'object')} of {removal.api_version} "
                f"{resource.kind}, which 1.{target} does not serve.",
                evidence=(some(each.ref for each in entries), str(removal)),
                details={"apiVersion": removal.api_version},
                fix=CODES["removed-api-has-objects"].fix,
                schedule=due(snapshot, removal.removed_in),
            )


def _deprecated(snapshot: Snapshot) -> list[tuple[str, str]]:
    crds = snapshot.objects(DEPRECATIONS)
    return [(c.name, v.name) for c in crds for v in c.spec.versions if v.deprecated and v.served]


def _in_use(snapshot: Snapshot, crd: str, version: str) -> Iterator[Finding]:
    resource = snapshot.discovery.named(crd)
    if resource and (users := users_of(snapshot, resource, version)):
        yield Finding(
            code="deprecated-crd-version-in-use",
            severity="warning",
            object=crd_ref(crd),
            part=f"deprecated:{version}",
            message=f"CRD {crd} deprecates {version}, which is used by "
            f"{some(each.who for each in users)}.",
            evidence=tuple(map(str, users)),
            fix=CODES["deprecated-crd-version-in-use"].fix,
        )
