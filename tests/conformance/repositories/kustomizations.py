"""Flux Kustomizations."""

from tests.conformance.repositories.parts import (
    HARMLESS,
    LOSS,
    REFUSAL,
    Merge,
    Repository,
    claim,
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
    web,
)
from tests.lab import objects

_MARK = "kustomize.toolkit.fluxcd.io"
_SETTINGS = {"kind": "ConfigMap", "name": "settings"}
_ABSENT = {"kind": "ConfigMap", "name": "absent", "optional": True}

_PLAIN = {
    "top.yaml": """\
# An empty document comes first.
---
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: top
  namespace: plain
  labels: &shared {tier: "1", since: "2024-01-01"}
data:
  <<: *shared
  untouched: ${without_post_build:=stays}
  script: |
    echo "héllo"
""",
    "deep/er/short.yml": config("plain/short"),
    "deep/list.yaml": [
        {"apiVersion": "v1", "kind": "List", "items": config("plain/one") + config("plain/two")}
    ],
    "web.yaml": web("plain/web"),
    "deep/data.yaml": claim("plain/data"),
    "deep/hidden.yaml": claim("plain/hidden"),
    "deep/draft.yaml": config("plain/draft"),
    "json.json": '{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "json"}}',
    "own/kustomization.yaml": kustomize("listed.yaml", namespace="plain", namePrefix="own-"),
    "own/listed.yaml": config("listed"),
    "own/unlisted.yaml": config("plain/unlisted"),
    "README.md": "Not a manifest.\n",
}

_SHAPED = {
    "base/kustomization.yaml": kustomize(
        "all.yaml", configMapGenerator=[{"name": "generated", "files": ["app.conf"]}]
    ),
    "base/app.conf": "workers = 1\n",
    "base/all.yaml": [
        objects.deployment(
            "web",
            serviceAccountName="web",
            containers=[
                {"name": "main", "image": "acme/web:1.0"},
                {"name": "proxy", "image": "acme/proxy:1.0"},
            ],
            volumes=[{"name": "conf", "configMap": {"name": "generated"}}],
        ),
        objects.manifest("v1", "ServiceAccount", "web"),
        objects.binding("view", "default/web", "web"),
        *claim("data"),
        *config("unwanted"),
    ],
    "lab/kustomization.yaml": kustomize(
        "../base",
        namespace="overruled",
        namePrefix="overruled-",
        images=[{"name": "acme/proxy", "newTag": "1.5"}],
        patches=[patch("Deployment", ("/spec/replicas", 2), ("/spec/minReadySeconds", 5))],
    ),
    "extra/kustomization.yaml": kustomize(
        "extra.yaml",
        kind="Component",
        patches=[patch("Deployment", ("/spec/revisionHistoryLimit", 3))],
    ),
    "extra/extra.yaml": config("extra"),
}
_UNWANTED = "{apiVersion: v1, kind: ConfigMap, metadata: {name: unwanted}, $patch: delete}"
_SHAPE = {
    "targetNamespace": "shaped",
    "namePrefix": "eu-",
    "nameSuffix": "-blue",
    "commonMetadata": {"labels": {"team": "shop"}, "annotations": {"owner": "${not_replaced}"}},
    "components": ["../extra", "../absent"],
    "ignoreMissingComponents": True,
    "images": [
        {"name": "acme/web", "newName": "mirror/web", "newTag": "2.0"},
        {"name": "acme/proxy", "newName": "mirror/proxy", "newTag": "1.6"},
    ],
    "patches": [patch("Deployment", ("/spec/replicas", 3)), {"patch": _UNWANTED}],
}

_VARIABLES = {
    "forms.yaml": """\
apiVersion: v1
kind: ConfigMap
metadata: {name: forms, namespace: "${home}"}
data:
  inline: ${region}
  laterWins: ${colour}
  default: ${unset:=fallback} ${unset:-other} ${region:=unused}
  empty: a${empty:=b}c
  functions: ${region^^} ${region:0:2} ${region/west/east} ${region#eu-} n${#region}
  escaped: $${region} $region
  joined: ${lines}
  number: ${quote}${replicas}${quote}
""",
    "web.yaml": """\
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: variables}
spec:
  replicas: ${replicas}
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: main, image: "acme/web:${tag}"}]}
""",
    "data.yaml": claim("variables/${disk}"),
    "marked.yaml": [
        objects.config_map(
            f"variables/by-{where}",
            metadata={where: {f"{_MARK}/substitute": "disabled"}},
            data={"script": "echo ${region}"},
        )
        for where in ("labels", "annotations")
    ],
}
_POST_BUILD = {
    "substitute": {"region": "eu-west", "home": "variables", "empty": "", "quote": '"'},
    "substituteFrom": [_SETTINGS, _ABSENT, {"kind": "ConfigMap", "name": "later"}],
}
_FROM_THE_CLUSTER = {
    "substituteFrom": [{"kind": each, "name": "not-in-git"} for each in ("ConfigMap", "Secret")]
}

# The parent gives each of its children their variables, as large repositories do.
_TENANTS = {
    "kustomization.yaml": kustomize("red.yaml", "blue.yaml"),
    "red.yaml": kustomization("red", "apps/tenant", "red", targetNamespace="red"),
    "blue.yaml": kustomization("blue", "apps/tenant", "blue", targetNamespace="blue"),
}
_INHERITED = patch("Kustomization", ("/spec/postBuild", {"substitute": {"plan": "small"}}))

_FILES = {
    ".sourceignore": "draft.yaml\n",
    "README.md": "A cluster.\n",
    "cluster/root.yaml": flux_root(),
    "cluster/namespaces.yaml": namespaces("plain shaped variables red blue store moves widgets"),
    "cluster/settings.yaml": config(
        "flux-system/settings",
        region="overruled",
        colour="red",
        replicas="2",
        tag="v1",
        disk="disk-a",
        lines="one\ntwo\n",
    ),
    "cluster/later.yaml": config("flux-system/later", colour="green"),
    "cluster/zoned.yaml": kustomization("zoned", "apps/zoned", postBuild=_FROM_THE_CLUSTER),
    "apps/zoned/all.yaml": config("variables/zoned", zone="${zone}", password="${password}"),
    "cluster/plain.yaml": kustomization("plain", "apps/plain"),
    **inside("apps/plain", _PLAIN),
    "cluster/shaped.yaml": kustomization("shaped", "apps/shaped/lab", **_SHAPE),
    **inside("apps/shaped", _SHAPED),
    "cluster/variables.yaml": kustomization("variables", "apps/variables", postBuild=_POST_BUILD),
    **inside("apps/variables", _VARIABLES),
    "cluster/tenants.yaml": kustomization("tenants", "tenants", patches=[_INHERITED]),
    **inside("tenants", _TENANTS),
    "apps/tenant/all.yaml": config("plan", plan="${plan}") + claim("data"),
    "cluster/store.yaml": kustomization("store", "apps/store", dependsOn=[{"name": "unpruned"}]),
    "apps/store/settings.yaml": config("store/settings"),
    "apps/store/data.yaml": claim("store/data"),
    "apps/store/kept.yaml": claim("store/kept", **{f"{_MARK}/prune": "disabled"}),
    "apps/store/early.yaml": claim("moves/early"),
    "cluster/late.yaml": kustomization("late", "apps/late", dependsOn=[{"name": "store"}]),
    "apps/late/settings.yaml": config("moves/late"),
    "apps/late/data.yaml": claim("moves/data"),
    # With no variable at all, Flux does not even fill in defaults.
    "cluster/unpruned.yaml": kustomization(
        "unpruned", "apps/unpruned", prune=False, postBuild={"substituteFrom": [_ABSENT]}
    ),
    "apps/unpruned/settings.yaml": config("store/unpruned", key="${unset:=default}"),
    "apps/unpruned/data.yaml": claim("store/unpruned"),
    "cluster/crds.yaml": kustomization("crds", "crds"),
    "crds/widget.yaml": crd("Widget", "acme.io"),
    "crds/thing.yaml": crd("Thing", "acme.io"),
}

_MERGES = [
    Merge(
        "a new image, a generated ConfigMap and the README",
        HARMLESS,
        {
            "cluster/shaped.yaml": edit("'2.0'", "'2.1'"),
            "apps/shaped/base/app.conf": "workers = 2\n",
            "README.md": "Our cluster.\n",
        },
    ),
    Merge(
        "variables change, in a ConfigMap and in a parent's patch",
        HARMLESS,
        {
            "cluster/settings.yaml": edit("tag: v1", "tag: v2"),
            "cluster/tenants.yaml": edit("small", "large"),
        },
    ),
    Merge("a variable renames a claim", LOSS, {"cluster/settings.yaml": edit("disk-a", "disk-b")}),
    Merge(
        "claims leave Git that Flux does not prune",
        HARMLESS,
        {"apps/store/kept.yaml": None, "apps/unpruned/data.yaml": None},
    ),
    Merge("a claim leaves Git", LOSS, {"apps/store/data.yaml": None}),
    Merge("a claim is ignored", LOSS, {".sourceignore": "draft.yaml\nhidden.yaml\n"}),
    Merge(
        "a new kustomization.yaml forgets a claim",
        LOSS,
        {"apps/plain/deep/kustomization.yaml": kustomize("list.yaml", "er/short.yml")},
    ),
    Merge("a new name suffix", LOSS, {"cluster/shaped.yaml": edit("-blue", "-green")}),
    Merge(
        "a nested Kustomization goes",
        LOSS,
        {"tenants/kustomization.yaml": edit("- blue.yaml\n", "")},
    ),
    Merge("a selector changes", REFUSAL, {"apps/plain/web.yaml": edit("app: web", "app: shop")}),
    Merge("a listed file goes", REFUSAL, {"apps/shaped/extra/extra.yaml": None}),
    Merge(
        "a variable that is not set",
        None,
        {"apps/variables/typo.yaml": config("variables/typo", key="a${regoin}")},
    ),
    Merge(
        "a claim moves to a Kustomization that is applied earlier",
        HARMLESS,
        {"apps/late/data.yaml": None, "apps/store/moved.yaml": claim("moves/data")},
    ),
    Merge(
        "a claim moves to a Kustomization that is applied later",
        LOSS,
        {"apps/store/early.yaml": None, "apps/late/early.yaml": claim("moves/early")},
    ),
    Merge(
        "one Kustomization adds a CRD for a new one",
        HARMLESS,
        {
            "crds/gadget.yaml": crd("Gadget", "acme.io"),
            "cluster/gadgets.yaml": kustomization(
                "gadgets", "gadgets", dependsOn=[{"name": "crds"}]
            ),
            "gadgets/one.yaml": custom("Gadget", "acme.io", "widgets/one"),
        },
    ),
    Merge(
        "an object whose CRD nobody adds",
        REFUSAL,
        {"apps/late/gizmo.yaml": custom("Gizmo", "acme.io", "widgets/one")},
    ),
    Merge("a CRD that is in use leaves Git", LOSS, {"crds/widget.yaml": None}),
    Merge(
        "a folder gets a new name",
        HARMLESS,
        {
            "apps/tenant/all.yaml": None,
            "apps/customer/all.yaml": _FILES["apps/tenant/all.yaml"],
            "tenants/red.yaml": edit("apps/tenant", "apps/customer"),
            "tenants/blue.yaml": edit("apps/tenant", "apps/customer"),
        },
    ),
]

REPOSITORY = Repository(
    "kustomizations",
    ("kustomize-controller",),
    "cluster/root.yaml",
    _FILES,
    _MERGES,
    settings=[
        *config("flux-system/not-in-git", zone="zone-b"),
        objects.secret("flux-system/not-in-git"),
    ],
    others=custom("Widget", "acme.io", "widgets/mine"),
    need_a_cluster=("kustomization/flux-system/zoned", "kustomization/flux-system/unpruned"),
)
