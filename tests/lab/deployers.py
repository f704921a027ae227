"""Objects that deploy something else, each named ops/acme."""

from tests.lab import objects


def helm_release(version="1.0.0", **spec):
    chart = {"chart": "acme", "version": version}
    chart["sourceRef"] = {"kind": "HelmRepository", "name": "acme"}
    spec = {"interval": "1h", "chart": {"spec": chart}, **spec}
    return objects.manifest("helm.toolkit.fluxcd.io/v2", "HelmRelease", "ops/acme", spec=spec)


def kustomization(**spec):
    spec = {"sourceRef": {"kind": "GitRepository", "name": "acme"}, "path": "./a", **spec}
    return objects.manifest(
        "kustomize.toolkit.fluxcd.io/v1", "Kustomization", "ops/acme", spec=spec
    )


def application(version="1.0.0", **spec):
    chart = {"repoURL": "https://charts.invalid", "chart": "acme", "targetRevision": version}
    spec = {"destination": {"name": "in-cluster", "namespace": "shop"}, "source": chart, **spec}
    return objects.manifest("argoproj.io/v1alpha1", "Application", "ops/acme", spec=spec)


def source(kind, **spec):
    spec = {"url": "https://sources.invalid", **spec}
    return objects.manifest("source.toolkit.fluxcd.io/v1", kind, "ops/acme", spec=spec)
