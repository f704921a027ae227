"""Argo CD Applications."""

import json

from tests.conformance.repositories import charts
from tests.conformance.repositories.parts import (
    GIT,
    HARMLESS,
    LOSS,
    REFUSAL,
    SERVER,
    Merge,
    Repository,
    claim,
    config,
    crd,
    custom,
    edit,
    inside,
    kustomize,
    namespaces,
    patch,
    web,
)
from tests.conformance.scene import owned
from tests.lab import objects
from tests.lab.charts import as_yaml

_API = "argoproj.io/v1alpha1"
_STORED = {"persistence": {"enabled": True}}


def _git(path=None, **more):
    return {"repoURL": GIT, "targetRevision": "HEAD", **({"path": path} if path else {}), **more}


def _chart(version, name="app", **helm):
    return {"repoURL": SERVER, "chart": name, "targetRevision": version, "helm": helm}


def _application(name, *sources, home="shop", prune=True, cascades=True):
    spec = {
        "project": "default",
        **({"sources": list(sources)} if sources[1:] else {"source": sources[0]}),
        "destination": {"server": "https://kubernetes.default.svc", "namespace": home},
        "syncPolicy": {"automated": {"prune": True} if prune else {}, "retry": {}},
    }
    finalizers = ["resources-finalizer.argocd.argoproj.io"] if cascades else []
    return [
        objects.manifest(_API, "Application", f"argocd/{name}", spec=spec, finalizers=finalizers)
    ]


_FLAT = {
    "web.yaml": web("flat"),
    "data.yaml": claim("flat"),
    "kept.yaml": claim("flat-kept", **{"argocd.argoproj.io/sync-options": "Prune=false"}),
    "elsewhere.yml": config("other/elsewhere"),
    "json.json": json.dumps(config("json")[0]),
    "list.yaml": [{"apiVersion": "v1", "kind": "List", "items": config("one") + config("two")}],
    "skipped.yaml": f"# +argocd:skip-file-rendering\n{as_yaml(*config('skipped'))}",
    "values.yaml": "not: a manifest\n",
    "cluster-wide.yaml": [objects.cluster_role("flat", objects.rule(["acme.io"]))],
    "below/unread.yaml": config("unread"),
}
_TREE = {
    "top.yaml": config("tree-top"),
    "a/b/deep.yaml": config("tree-deep"),
    "a/data.yaml": claim("tree"),
    "a/short.yml": config("tree-not-included"),
    "drafts/x/draft.yaml": config("tree-draft"),
    "a/test-one.yaml": config("tree-test"),
}
_DIRECTORY = {"recurse": True, "include": "*.yaml", "exclude": "{drafts/*,*/test-?ne.yaml}"}
_SHAPED = {
    "base/kustomization.yaml": kustomize(
        "all.yaml", configMapGenerator=[{"name": "generated", "literals": ["workers=1"]}]
    ),
    "base/all.yaml": web("web") + claim("data"),
    "lab/kustomization.yaml": kustomize("../base", namePrefix="overruled-"),
    "extra/kustomization.yaml": kustomize("extra.yaml", kind="Component"),
    "extra/extra.yaml": config("extra"),
}
_KUSTOMIZE = {
    "namePrefix": "eu-",
    "nameSuffix": "-blue",
    "namespace": "other",
    "images": ["acme/web=mirror/web:2.0"],
    "replicas": [{"name": "web", "count": 3}],
    "commonLabels": {"team": "shop"},
    "commonAnnotations": {"app": "${ARGOCD_APP_NAME}"},
    "commonAnnotationsEnvsubst": True,
    "components": ["../extra"],
    "patches": [patch("Deployment", ("/spec/minReadySeconds", 5))],
}
_HELM = {
    "releaseName": "own-name",
    "valueFiles": [
        "values-large.yaml",
        "../../values/own.yaml",
        "absent.yaml",
        "/values/root.yaml",
    ],
    "ignoreMissingValueFiles": True,
    "values": "overruled: by valuesObject\n",
    "valuesObject": {"nested": {"a": "object"}, "list": None},
    "parameters": [
        {"name": "greeting", "value": "hello, $ARGOCD_APP_NAME"},
        {"name": "set.number", "value": "42"},
        {"name": "set.text", "value": "42", "forceString": True},
        {"name": "set.list", "value": "{a,b}"},
        {"name": r"set.dotted\.key", "value": "true"},
    ],
    "fileParameters": [{"name": "set.file", "path": "motd.txt"}],
}
# A chart of Applications, below the root.
_FAMILY = {
    "Chart.yaml": [{"apiVersion": "v2", "name": "family", "version": "1.0.0"}],
    "values.yaml": "tenants: [red, blue]\n",
    "templates/tenants.yaml": "{{- range .Values.tenants }}\n---\n"
    + as_yaml(*_application("{{ . }}", _git("tenant"), home="{{ . }}"))
    + "{{- end }}\n",
}
_UMBRELLA = {
    "Chart.yaml": [
        {
            "apiVersion": "v2",
            "name": "umbrella",
            "version": "1.0.0",
            "dependencies": [{"name": "app", "version": "1.0.0", "repository": SERVER}],
        }
    ],
    "values.yaml": [{"app": _STORED}],
    ".argocd-source.yaml": [{"helm": {"parameters": [{"name": "app.greeting", "value": "file"}]}}],
}
_TEMPLATE = _application("{{name}}", _git("generated/{{name}}"))[0]
_SET = objects.manifest(
    _API,
    "ApplicationSet",
    "argocd/set",
    spec={
        "generators": [{"list": {"elements": [{"name": "member"}]}}],
        "template": {"metadata": {"name": "{{name}}"}, "spec": _TEMPLATE["spec"]},
    },
)

_FILES = {
    "root.yaml": _application("root", _git("apps"), home="argocd"),
    "apps/namespaces.yaml": namespaces("shop other red blue"),
    "apps/flat.yaml": _application("flat", _git("flat")),
    **inside("flat", _FLAT),
    "apps/tree.yaml": _application("tree", _git("tree", directory=_DIRECTORY)),
    **inside("tree", _TREE),
    "apps/shaped.yaml": _application("shaped", _git("shaped/lab", kustomize=_KUSTOMIZE)),
    **inside("shaped", _SHAPED),
    "apps/own.yaml": _application("own", _git("charts/own", helm=_HELM)),
    **inside("charts/own", charts.app("1.0.0", "own") | {"motd.txt": "Welcome.\n"}),
    "values/own.yaml": "nested: {a: file, b: file}\nweb: {enabled: true}\n",
    "values/root.yaml": "from: the root\n",
    "apps/umbrella.yaml": _application("umbrella", _git("charts/umbrella")),
    **inside("charts/umbrella", _UMBRELLA),
    "apps/range.yaml": _application("range", _chart("1.0.*", values=as_yaml(_STORED))),
    "apps/able.yaml": _application("able", _chart("1.0.0", valuesObject={"capabilities": True})),
    "apps/several.yaml": _application(
        "several",
        _chart("1.1.0", valueFiles=["$values/values/several.yaml"]),
        _git(ref="values"),
        _git("beside"),
    ),
    "values/several.yaml": [_STORED],
    "beside/settings.yaml": config("beside"),
    "apps/operator.yaml": _application("operator", _chart("1.0.0", "replaced", releaseName="op")),
    "apps/skipped.yaml": _application("skipped", _chart("1.0.0", "skipped", skipCrds=True)),
    "apps/family.yaml": _application("family", _git("charts/family"), home="argocd"),
    **inside("charts/family", _FAMILY),
    "tenant/all.yaml": config("plan") + claim("data"),
    "apps/loose.yaml": _application("loose", _git("loose"), prune=False, cascades=False),
    "loose/data.yaml": claim("loose"),
    "loose/moving.yaml": claim("moving"),
    "apps/set.yaml": [_SET],
    "generated/member/settings.yaml": config("member"),
    "generated/member/data.yaml": claim("member"),
}

_MERGES = [
    Merge(
        "an image, a parameter, a values file and a chart's minor version",
        HARMLESS,
        {
            "apps/shaped.yaml": edit("web:2.0", "web:2.1"),
            "apps/own.yaml": edit("hello", "goodbye"),
            "values/root.yaml": "from: the top\n",
            "apps/range.yaml": edit("1.0.*", "1.*"),
        },
    ),
    Merge(
        "a claim that is not pruned, and files that are not read",
        HARMLESS,
        {"flat/kept.yaml": None, "flat/below/unread.yaml": None, "tree/drafts/b.yaml": web("b")},
    ),
    Merge("a claim leaves Git", LOSS, {"flat/data.yaml": None}),
    Merge(
        "a claim is excluded", LOSS, {"apps/tree.yaml": edit("{drafts/*,", "{drafts/*,*/data*,")}
    ),
    Merge("a new name prefix", LOSS, {"apps/shaped.yaml": edit("eu-", "us-")}),
    Merge("a values file behind $values", LOSS, {"values/several.yaml": edit("true", "false")}),
    Merge(
        "a dependency's major version",
        LOSS,
        {"charts/umbrella/Chart.yaml": edit("  version: 1.0.0", "  version: 2.0.0")},
    ),
    Merge("a grandchild goes", LOSS, {"charts/family/values.yaml": edit(", blue", "")}),
    Merge("the folder of an ApplicationSet's member", LOSS, {"generated/member/data.yaml": None}),
    Merge("a selector changes", REFUSAL, {"flat/web.yaml": edit("app: flat", "app: shop")}),
    Merge("a chart refuses its values", REFUSAL, {"values/own.yaml": "fail: true\n"}),
    Merge(
        "a claim moves from an Application that does not prune",
        HARMLESS,
        {"loose/moving.yaml": None, "beside/moving.yaml": claim("moving")},
        on_request=("application/argocd/loose",),
    ),
    Merge("an Application without the finalizer goes", HARMLESS, {"apps/loose.yaml": None}),
    Merge(
        "one Application adds a CRD for a new one",
        HARMLESS,
        {
            "apps/operator.yaml": edit("1.0.0", "1.1.0"),
            "apps/gadgets.yaml": _application("gadgets", _git("gadgets")),
            "gadgets/one.yaml": custom("Gadget", "replaced.acme.io", "one"),
        },
    ),
    Merge("a CRD drops a field", LOSS, {"apps/operator.yaml": edit("1.1.0", "2.0.0")}),
]

REPOSITORY = Repository(
    "applications",
    ("argocd",),
    "root.yaml",
    _FILES,
    _MERGES,
    settings=crd("Thing", "known.acme.io"),
    others=[
        # As the ApplicationSet controller would write it.
        owned(_application("member", _git("generated/member"))[0], _SET),
        *custom("Widget", "replaced.acme.io", "shop/mine"),
    ],
    need_a_cluster=("application/argocd/able", "application/argocd/member"),
)
