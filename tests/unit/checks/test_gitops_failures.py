"""What GitOps objects report."""

import pytest

from kdoctor.model.redaction import hiding, redact
from kdoctor.model.secret_values import SecretValues
from kdoctor.output.tree import folded
from tests.lab import objects
from tests.lab.fake_cluster import FakeCluster, examined

GROUPS = {"Kustomization": "kustomize", "HelmRelease": "helm"}


def flux(kind, path, ready="True", reason="", message="", labels=None, status=None, **spec):
    conditions = [{"type": "Ready", "status": ready, "reason": reason, "message": message}]
    return objects.manifest(
        f"{GROUPS.get(kind, 'source')}.toolkit.fluxcd.io/v1",
        kind,
        path,
        metadata={"labels": labels or {}},
        spec=spec,
        status={"conditions": conditions, **(status or {})},
    )


def waiting(name, *needed):
    depends = [{"name": each} for each in needed]
    return flux("Kustomization", f"ops/{name}", "False", "DependencyNotReady", dependsOn=depends)


def application(sync="Synced", health="Healthy", **status):
    status |= {"sync": {"status": sync}, "health": {"status": health}}
    return objects.manifest("argoproj.io/v1alpha1", "Application", "argocd/shop", status=status)


def found(*manifests, **options):
    findings = examined(FakeCluster(*manifests), "controllers", **options).own(["controllers"])
    assert {(each.code, each.severity) for each in findings} <= {("gitops-failing", "warning")}
    return findings


def test_those_that_wait_are_folded_under_the_failure():
    bucket = {"kind": "Bucket", "name": "all"}
    source, *symptoms = found(
        flux("Bucket", "ops/all", "False", "AuthenticationFailed", "denied, password=hunter2x"),
        flux("Kustomization", "ops/base", "False", "ArtifactFailed", sourceRef=bucket),
        waiting("apps", "base"),
        waiting("more", "apps"),
    )
    assert source.message.startswith('Bucket ops/all reports AuthenticationFailed: "denied')
    assert "hunter2x" not in source.message and not source.caused_by
    assert [each.caused_by for each in symptoms] == [(e.id,) for e in (source, *symptoms[:2])]


def test_a_release_leads_to_its_chart_in_another_namespace():
    release = flux(
        "HelmRelease", "shop/db", "False", "SourceNotReady", status={"helmChart": "ops/db"}
    )
    chart = flux("HelmChart", "ops/db", "False", "InvalidChartReference", "no version 9")
    cause, symptom = found(release, chart, namespace="shop")
    assert "no version 9" in cause.message and symptom.caused_by == (cause.id,)


def test_a_failed_health_check_is_a_symptom_of_the_release_that_failed():
    domain = "kustomize.toolkit.fluxcd.io"
    marks = {f"{domain}/name": "apps", f"{domain}/namespace": "ops"}
    cause, symptom = found(
        flux("Kustomization", "ops/apps", "False", "HealthCheckFailed", "timeout"),
        flux("HelmRelease", "shop/db", "False", "UpgradeFailed", "field is immutable", marks),
    )
    assert "field is immutable" in cause.message and symptom.caused_by == (cause.id,)


@pytest.mark.parametrize("step", [("Released", "UpgradeFailed"), ("TestSuccess", "TestFailed")])
def test_a_rollback_is_not_the_failure(step):
    release = flux("HelmRelease", "shop/db", "False", "RollbackSucceeded", "it succeeded")
    failed = {"type": step[0], "status": "False", "reason": step[1], "message": "it broke"}
    release["status"]["conditions"].append(failed)
    assert found(release)[0].message == f'HelmRelease shop/db reports {step[1]}: "it broke".'


def test_different_failures_are_not_folded_into_one():
    failed = (flux("Bucket", f"ops/my-{e}", "False", "Failed", f"no {e}") for e in ("host", "key"))
    assert len(folded(found(*failed))) == 2


def test_a_password_among_an_applications_inline_values_is_hidden():
    spec = {"source": {"helm": {"values": "name: shop-front\nauth:\n  password: horse-battery\n"}}}
    with hiding(SecretValues([spec])):
        assert (
            redact("shop-front cannot parse horse-battery") == "shop-front cannot parse <redacted>"
        )


RETRYING = {"phase": "Running", "message": "one task failed. Retrying"}
FAILED = {"phase": "Failed", "message": "one task failed"}
FAILED_HOOK = {"syncResult": {"resources": [{"hookType": "PostSync", "hookPhase": "Failed"}]}}
CRASHING = {"kind": "Pod", "name": "web", "health": {"status": "Degraded", "message": "back-off"}}


@pytest.mark.parametrize(
    ("manifests", "words"),
    [
        ([waiting("apps", "base")], "Kustomization ops/base, which does not exist"),
        ([waiting("a", "b"), waiting("b", "a")], "in a circle"),
        ([application(conditions=[{"type": "ComparisonError", "message": "no path"}])], "no path"),
        ([application("OutOfSync", operationState=FAILED)], "one task failed"),
        ([application(operationState=FAILED | FAILED_HOOK)], "one task failed"),
        ([application("OutOfSync", operationState=RETRYING | {"retryCount": 9})], "one task"),
        ([application(health="Degraded", resources=[CRASHING])], "Pod web: back-off"),
    ],
)
def test_a_failure(manifests, words):
    assert words in found(*manifests)[0].message


@pytest.mark.parametrize(
    "manifests",
    [
        [flux("HelmRelease", "shop/db", "False", "UpgradeFailed", suspend=True)],
        [flux("Kustomization", "ops/base", "Unknown", "Progressing"), waiting("apps", "base")],
        [flux("Kustomization", "ops/base"), waiting("apps", "base")],
        [
            flux("Bucket", "ops/all", "Unknown", "Progressing"),
            flux(
                "Kustomization",
                "ops/a",
                "False",
                "ArtifactFailed",
                sourceRef={"kind": "Bucket", "name": "all"},
            ),
        ],
        [application("OutOfSync", "Missing", conditions=[{"type": "OrphanedResourceWarning"}])],
        [application("OutOfSync", "Progressing", operationState={"phase": "Running"})],
        [application("OutOfSync", operationState=RETRYING | {"retryCount": 1})],
        [flux("Kustomization", "ops/base", "False", "HealthCheckCanceled")],
        [application(health="Suspended", operationState=FAILED)],
    ],
)
def test_no_failure(manifests):
    assert found(*manifests) == []


@pytest.mark.parametrize(("side", "cure"), [("live", "Upgrade Argo CD"), ("config", "in Git")])
def test_a_field_of_the_cluster_that_argo_cd_does_not_know(side, cure):
    message = f"error building typed value from {side} resource: .a: field not declared in schema"
    (failing,) = found(application(conditions=[{"type": "ComparisonError", "message": message}]))
    assert cure in failing.fix.summary
