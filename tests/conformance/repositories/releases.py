"""Flux HelmReleases."""

from tests.conformance.repositories import charts
from tests.conformance.repositories.parts import (
    HARMLESS,
    LOSS,
    REFUSAL,
    REGISTRY,
    SERVER,
    Merge,
    Repository,
    config,
    crd,
    custom,
    edit,
    flux_root,
    inside,
    kustomization,
    kustomize,
    namespaces,
    patch,
    reference,
    source,
)
from tests.lab import objects

_CHARTS = reference("HelmRepository", "charts")
_GIT = reference("GitRepository", "flux-system")
_STORED = {"persistence": {"enabled": True}}
_WEB = {"web": {"enabled": True}}


def _release(path, version="1.0.0", name="app", origin=_CHARTS, chart=None, **spec):
    if "chartRef" not in spec:
        wanted = {"chart": name, "sourceRef": origin, **(chart or {})}
        spec["chart"] = {"spec": wanted | ({"version": version} if version else {})}
    # No pod ever runs here.
    for action in ("install", "upgrade"):
        spec[action] = {"disableWait": True, **spec.get(action, {})}
    spec["interval"] = "1h"
    return [objects.manifest("helm.toolkit.fluxcd.io/v2", "HelmRelease", path, spec=spec)]


def _operator(name, **spec):
    return _release(f"operators/{name}", name=name, **spec)


def _values_from(name, key=None, path=None, kind="ConfigMap", **more):
    given = {"kind": kind, "name": name, "valuesKey": key, "targetPath": path, **more}
    return {key: value for key, value in given.items() if value}


_LAYERED = _release(
    "shop/layered",
    values={"greeting": "inline", "nested": {"a": "inline"}, "list": None, "port": 8080},
    valuesFrom=[
        _values_from("layers"),
        _values_from("layers", "second.yaml"),
        _values_from("absent", optional=True),
        _values_from("layers", "number", "set.number"),
        _values_from("layers", "quoted", "set.quoted"),
        _values_from("layers", "list", "set.list"),
        _values_from("layers", "word", r"set.dotted\.key"),
        _values_from("layers", "word", "set.items[1].name"),
        _values_from("layers", "word", "nested.c"),
    ],
)
_LAYERS = {
    "values.yaml": "greeting: first\nnested: {b: first}\npersistence: {enabled: true}\nold: yes\n",
    "second.yaml": "nested: {b: second}\nbig: 12345678\noctal: 0644\nday: 2024-01-01\n",
    "number": "42",
    "quoted": '"42"',
    "list": "{a,b}",
    "word": "word",
}
_POST_RENDERED = _release(
    "shop/patched",
    values=_WEB | _STORED,
    commonMetadata={"labels": {"team": "shop"}, "annotations": {"owner": "shop"}},
    postRenderers=[
        {"kustomize": {"patches": [patch("Deployment", ("/spec/replicas", 2))]}},
        {"kustomize": {"images": [{"name": "acme/web", "newName": "mirror/web", "newTag": "3"}]}},
    ],
)
_NAME_REFERENCE = {
    "kind": "ConfigMap",
    "fieldSpecs": [{"kind": "HelmRelease", "path": "spec/valuesFrom/name"}],
}
# Kustomize hashes the ConfigMap's name, and Flux fills in a variable before Helm sees it.
_GENERATED = {
    "kustomization.yaml": kustomize(
        "release.yaml",
        configMapGenerator=[{"name": "generated", "files": ["values.yaml"]}],
        configurations=["names.yaml"],
    ),
    "names.yaml": [{"nameReference": [_NAME_REFERENCE]}],
    "values.yaml": "greeting: ${greeting}\nnested: {a: one}\n",
    "release.yaml": _release("generated", valuesFrom=[_values_from("generated")]),
}
_DEPENDENCIES = [
    {"name": "part", "version": "1.0.0", "repository": "file://../part"},
    {"name": "app", "version": "~1.1", "repository": SERVER, "condition": "app.enabled"},
]
_OWN_CHART = charts.app("1.0.0", "own", dependencies=_DEPENDENCIES[:1])
_PART = {
    "Chart.yaml": [{"apiVersion": "v2", "name": "part", "version": "1.0.0"}],
    "templates/part.yaml": config("{{ .Release.Name }}-part", key="{{ .Values.key }}"),
    "values.yaml": "key: default\n",
}
_UMBRELLA = {
    "Chart.yaml": [
        {"apiVersion": "v2", "name": "umbrella", "version": "1.0.0", "dependencies": _DEPENDENCIES}
    ],
    "values.yaml": "app: {enabled: true, greeting: umbrella}\n",
}
_LAYER = {"mediaType": "application/vnd.cncf.helm.chart.content.v1.tar+gzip", "operation": "copy"}
_OCI = f"oci://{REGISTRY}/charts"


def _oci(name, **ref):
    spec = {"url": f"{_OCI}/app", "insecure": True, "layerSelector": _LAYER, "ref": ref}
    chart = {"kind": "OCIRepository", "name": name}
    release = _release(f"shop/{name}", chartRef=chart, values=_STORED)
    return source("OCIRepository", f"shop/{name}", **spec) + release


_RELEASES = {
    "pinned.yaml": _release("shop/pinned", values=_STORED | _WEB),
    "zoned.yaml": _release(
        "shop/zoned",
        values={"capabilities": True},
        valuesFrom=[
            _values_from("not-in-git"),
            _values_from("not-in-git", "password", "password", "Secret"),
        ],
    ),
    "range.yaml": _release("shop/range", "1.x", values=_STORED),
    "newest.yaml": _release("shop/newest", None, values={"hooks": ["pre-install,pre-upgrade"]}),
    "candidate.yaml": _release("shop/candidate", ">=1.0.0-0 <2.0.0-0"),
    "files.yaml": _release(
        "shop/files", chart={"valuesFiles": ["values.yaml", "values-large.yaml"]}
    ),
    "layered.yaml": _LAYERED,
    "layers.yaml": config("shop/layers", **_LAYERS),
    "patched.yaml": _POST_RENDERED,
    "targeted.yaml": _release(
        "shop/targeted",
        targetNamespace="made",
        storageNamespace="operators",
        install={"createNamespace": True},
    ),
    "long.yaml": _release(f"shop/{'long-' * 10}name", targetNamespace="operators"),
    "named.yaml": _release("shop/named", releaseName="first-name", values=_STORED),
    "kept.yaml": _release("shop/kept", values={"persistence": {"enabled": True, "keep": True}}),
    "gone.yaml": _release("shop/gone", values=_STORED),
    "tag.yaml": _oci("tag", tag="1.0.0"),
    "semver.yaml": _oci("semver", semver="^1.0.0"),
    "registry.yaml": _release("shop/registry", "~1.1", origin=reference("HelmRepository", "oci")),
    "shared.yaml": source(
        "HelmChart",
        "flux-system/shared",
        chart="app",
        version="1.0.0",
        sourceRef={"kind": "HelmRepository", "name": "charts"},
    )
    + _release("shop/shared", chartRef=reference("HelmChart", "shared")),
    "own.yaml": _release(
        "shop/own",
        None,
        "./charts/own",
        _GIT,
        {"valuesFiles": ["charts/own/values.yaml", "values/own.yaml"]},
    ),
    "umbrella.yaml": _release("shop/umbrella", None, "charts/umbrella", _GIT),
    # source-controller leaves these out, unless it is told what to ignore.
    ".sops.yaml": "creation_rules: []\n",
}

_FILES = {
    "cluster/root.yaml": flux_root(),
    "cluster/namespaces.yaml": namespaces("shop operators"),
    "cluster/sources.yaml": source("HelmRepository", "flux-system/charts", url=SERVER)
    + source("HelmRepository", "flux-system/oci", url=_OCI, type="oci", insecure=True),
    "cluster/releases.yaml": kustomization("releases", "releases"),
    **inside("releases", _RELEASES),
    "cluster/generated.yaml": kustomization(
        "generated",
        "generated",
        targetNamespace="shop",
        postBuild={"substitute": {"greeting": "substituted"}},
    ),
    **inside("generated", _GENERATED),
    "cluster/operators.yaml": kustomization("operators", "operators"),
    "operators/replaced.yaml": _operator("replaced", upgrade={"crds": "CreateReplace"}),
    "operators/skipped.yaml": _operator("skipped", upgrade={"crds": "Skip"}),
    "operators/created.yaml": _operator("created"),
    **inside("charts/own", _OWN_CHART),
    **inside("charts/part", _PART),
    **inside("charts/umbrella", _UMBRELLA),
    "values/own.yaml": "persistence: {enabled: true}\npart: {key: given}\n",
}

_MERGES = [
    Merge(
        "minor versions from a Helm repository, a registry and a HelmChart",
        HARMLESS,
        {
            f"releases/{each}.yaml": edit("1.0.0", "1.1.0")
            for each in ("pinned", "tag", "shared", "files")
        },
    ),
    Merge("a range reaches a new major version", LOSS, {"releases/range.yaml": edit("1.x", "'*'")}),
    Merge("only an OCIRepository changes", LOSS, {"releases/semver.yaml": edit("^1.0", "^2.0")}),
    Merge(
        "only a ConfigMap with values changes",
        LOSS,
        {"releases/layers.yaml": edit("enabled: true", "enabled: false")},
    ),
    Merge(
        "generated values and a post-renderer change, and a release is added",
        HARMLESS,
        {
            "generated/values.yaml": edit("one", "two"),
            "releases/patched.yaml": edit("'3'", "'4'"),
            "releases/new.yaml": _release("shop/new", values=_STORED | _WEB),
        },
    ),
    Merge("a new release name", LOSS, {"releases/named.yaml": edit("first-name", "second-name")}),
    Merge("a release goes", LOSS, {"releases/gone.yaml": None}),
    Merge("a release goes whose claim is kept", HARMLESS, {"releases/kept.yaml": None}),
    Merge(
        "a chart in Git changes, but not its version",
        HARMLESS,
        {"charts/umbrella/values.yaml": edit("enabled: true", "enabled: false")},
        awaits={
            "charts/umbrella/Chart.yaml": edit("umbrella\nversion: 1.0", "umbrella\nversion: 1.1")
        },
    ),
    Merge(
        "a chart's version with Flux's digest is no valid label",
        REFUSAL,
        {"releases/tag.yaml": edit("  values:\n", "  values:\n    labelled: true\n")},
    ),
    Merge(
        "a chart in Git gets a new version without its claim",
        LOSS,
        {
            "charts/own/templates/claim.yaml": None,
            "charts/own/Chart.yaml": edit("own\nversion: 1.0.0", "own\nversion: 1.0.1"),
        },
    ),
    Merge(
        "a value changes a selector",
        REFUSAL,
        {"releases/pinned.yaml": edit("    web:\n", "    web:\n      selector: shop\n")},
    ),
    Merge(
        "a chart refuses its values",
        REFUSAL,
        {"releases/pinned.yaml": edit("  values:\n", "  values:\n    fail: true\n")},
    ),
    Merge("a version that does not exist", REFUSAL, {"releases/registry.yaml": edit("~1.1", "~7")}),
    Merge(
        "a CRD drops a field, and is skipped",
        HARMLESS,
        {"operators/skipped.yaml": edit("1.0.0", "2.0.0")},
    ),
    Merge(
        "a CRD drops a field, and is replaced",
        LOSS,
        {"operators/replaced.yaml": edit("1.0.0", "2.0.0")},
    ),
    Merge(
        "a release adds a CRD for a new Kustomization",
        HARMLESS,
        {
            "operators/created.yaml": edit("1.0.0", "1.1.0"),
            "cluster/gadgets.yaml": kustomization("gadgets", "gadgets"),
            "gadgets/one.yaml": custom("Gadget", "created.acme.io", "shop/one"),
        },
    ),
]

REPOSITORY = Repository(
    "releases",
    ("kustomize-controller", "helm-controller"),
    "cluster/root.yaml",
    _FILES,
    _MERGES,
    settings=[
        *namespaces("shop"),
        *config("shop/not-in-git", **{"values.yaml": "zone: zone-b\n"}),
        objects.secret("shop/not-in-git"),
        *crd("Thing", "known.acme.io"),
    ],
    others=[
        *custom("Widget", "replaced.acme.io", "shop/replaced"),
        *custom("Widget", "skipped.acme.io", "shop/skipped"),
    ],
    need_a_cluster=("helmrelease/shop/zoned",),
)
