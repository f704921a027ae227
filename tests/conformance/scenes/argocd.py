"""An Argo CD Application."""

from tests.conformance.scene import (
    HOME,
    INNER,
    KEEP,
    REMOVED,
    Choices,
    Scene,
    claim,
    config,
    crd,
    deployment,
    hook,
    in_crds_folder,
    marked,
    merged,
    namespace,
    owned,
    patch,
    stateful_set,
    unplaced,
    widget,
)
from tests.conformance.scenes import common
from tests.conformance.scenes.common import (
    INSTANCE,
    INVALID,
    MISSPELT,
    NARROWER,
    OWNED_CLAIM,
    RESELECTED,
    SHARED,
)
from tests.lab import objects

DOMAIN = "argocd.argoproj.io"
BY_LABEL = {"application.resourceTrackingMethod": "label"}
BY_ANNOTATION = {"application.resourceTrackingMethod": "annotation"}
BY_BOTH = {"application.resourceTrackingMethod": "annotation+label"}
CHART = {"spec": {"source": {"helm": {"releaseName": HOME}}}}


def sync(options):
    return {f"{DOMAIN}/sync-options": options}


def policy(*options, **fields):
    return {"spec": {"syncPolicy": {"syncOptions": list(options) or None, **fields}}}


def argo_hook(phase, deletion=None):
    marks = {f"{DOMAIN}/hook": phase, f"{DOMAIN}/hook-delete-policy": deletion}
    return {key: value for key, value in marks.items() if value}


def _copied_from(obj):
    return {f"{DOMAIN}/tracking-id": f"{HOME}:/{obj['kind']}:{HOME}/{obj['metadata']['name']}"}


def _respecting(kind, pointer, group="apps"):
    rule = {"group": group, "kind": kind, "jsonPointers": [pointer]}
    return merged(policy("RespectIgnoreDifferences=true"), {"spec": {"ignoreDifferences": [rule]}})


_UNLESS_IT_FAILS = argo_hook("PostSync", "HookFailed")
_ANEW = sync("Force=true,Replace=true")
_DENIAL = patch(
    objects.manifest("argoproj.io/v1alpha1", "AppProject", f"argocd/{HOME}"),
    spec={"namespaceResourceBlacklist": [{"group": "", "kind": "PersistentVolumeClaim"}]},
)
_ELSEWHERE = {"spec": {"destination": {"namespace": INNER}}}
_COPY = claim(_copied_from(config()), "copy")
_SCENES = [
    Scene("it syncs by hand", [claim()], [], policy(automated=None)),
    Scene("it does not prune by itself", [claim()], [], policy(automated={"prune": False})),
    Scene("automation is switched off", [claim()], [], policy(automated={"enabled": False})),
    Scene("pruning is off for a claim", [claim(sync("Prune=false")), config()], []),
    Scene(
        "pruning is off for all", [claim(), config(sync("Prune=true"))], [], policy("Prune=false")
    ),
    Scene("pruning is on for a claim", [claim(sync("Prune=true"))], [], policy("Prune=false")),
    Scene("pruning needs a yes", [claim(sync("Prune=confirm"))], []),
    Scene("all pruning needs a yes", [claim()], [], policy("Prune=confirm")),
    Scene("Delete=false does not stop pruning", [claim(sync("Delete=false")), config(KEEP)], []),
    Scene("a claim is replaced", *[[claim(sync("Replace=true"))]] * 2),
    Scene("all is replaced", *[[claim()]] * 2, policy("Replace=true")),
    Scene("an unchanged claim is replaced by force", *[[claim(_ANEW)]] * 2),
    Scene("an owner is replaced by force", *[[deployment(_ANEW)]] * 2, others=[OWNED_CLAIM]),
    Scene("a CRD is replaced by force", *[[crd(_ANEW)]] * 2, others=[widget()]),
    Scene("force and replace were on it", [claim(_ANEW)], [claim()]),
    Scene("force is on the Application", *[[config()]] * 2, policy("Force=true", "Replace=true")),
    Scene("a claim is applied by force", [claim()], [marked(SHARED, sync("Force=true"))]),
    Scene(
        "an invalid owner is applied by force",
        [deployment()],
        [marked(INVALID, sync("Force=true"))],
        others=[OWNED_CLAIM],
    ),
    Scene(
        "force meets server-side apply",
        [deployment()],
        [marked(RESELECTED, sync("Force=true,ServerSideApply=true"))],
        others=[OWNED_CLAIM],
    ),
    Scene(
        "force is no use server-side", [config()], [config(sync("Force=true,ServerSideApply=true"))]
    ),
    Scene(
        "the project denies a new claim",
        [],
        [claim()],
        {"spec": {"project": HOME}},
        others=[_DENIAL],
    ),
    Scene("validation is off", [deployment()], [MISSPELT], policy("Validate=false")),
    Scene(
        "a field is misspelt server-side",
        [deployment()],
        [MISSPELT],
        policy("ServerSideApply=true"),
    ),
    Scene("a CRD is a hook", *[[crd(argo_hook("PreSync"))]] * 2, others=[widget()]),
    Scene("a claim is Helm's install hook", *[[claim(hook("pre-install"))]] * 2),
    Scene("a claim is a hook that stays", *[[claim(argo_hook("Sync", "HookFailed"))]] * 2),
    Scene(
        "a claim becomes a hook that goes",
        [claim()],
        [claim(argo_hook("PostSync", "HookSucceeded"))],
    ),
    Scene("a claim becomes skipped", [claim()], [claim(argo_hook("Skip"))]),
    Scene("a claim becomes a hook of failure", [claim()], [claim(argo_hook("SyncFail"))]),
    Scene(
        "crd-install is no hook",
        [crd(hook("crd-install"))],
        [marked(NARROWER, hook("crd-install"))],
        others=[widget()],
    ),
    Scene(
        "a claim only looks like a StatefulSet's",
        [stateful_set(), claim(name="backup-db-1")],
        [stateful_set()],
    ),
    Scene(
        "the replicas are ignored",
        *[[common.SHEDDING]] * 2,
        _respecting("StatefulSet", "/spec/replicas"),
        others=[common.SCALED_UP],
    ),
    Scene(
        "the claim templates are ignored",
        [stateful_set()],
        [stateful_set(size="2Gi")],
        _respecting("StatefulSet", "/spec/volumeClaimTemplates"),
    ),
    Scene(
        "another field is ignored",
        [deployment()],
        [RESELECTED],
        _respecting("Deployment", "/spec/paused"),
    ),
    Scene(
        "a replaced claim's volume is ignored",
        *[[claim(sync("Replace=true"))]] * 2,
        _respecting("PersistentVolumeClaim", "/spec/volumeName", ""),
    ),
    Scene(
        "a managed namespace is dropped",
        [namespace()],
        [],
        merged(
            policy("CreateNamespace=true", managedNamespaceMetadata={"labels": {"a": "b"}}),
            _ELSEWHERE,
        ),
        others=[claim(home=INNER)],
    ),
    Scene(
        "a failed sync deletes a hook that has not run",
        [claim(_UNLESS_IT_FAILS), deployment()],
        [claim(_UNLESS_IT_FAILS), INVALID],
    ),
    Scene(
        "a failed sync runs its hook",
        [deployment()],
        [claim(argo_hook("SyncFail")), INVALID],
        others=[claim()],
    ),
    Scene("a hook is dropped", [claim(argo_hook("PreSync"))], []),
    Scene("a hook is there at a removal", [claim(argo_hook("PreSync"))], REMOVED),
    Scene(
        "pruning orphans",
        [deployment()],
        [],
        policy("PrunePropagationPolicy=orphan"),
        others=[OWNED_CLAIM],
    ),
    Scene(
        "a namespace is created",
        None,
        [unplaced(claim())],
        merged(policy("CreateNamespace=true"), _ELSEWHERE),
    ),
    Scene(
        "the destination moves", *[[unplaced(claim())]] * 2, {}, _ELSEWHERE, others=[namespace()]
    ),
    Scene("the destination decides", *[[unplaced(claim())]] * 2),
    Scene(
        "a chart's crds/ is applied",
        [in_crds_folder(crd())],
        [in_crds_folder(NARROWER)],
        CHART,
        others=[widget()],
    ),
    Scene("a claim is not deleted", [claim(sync("Delete=false")), claim(KEEP, "kept")], REMOVED),
    Scene(
        "nothing is deleted",
        [claim(), config(sync("Delete=true"))],
        REMOVED,
        policy("Delete=false"),
    ),
    Scene("Prune=false does not stop a removal", [claim(sync("Prune=false"))], REMOVED),
    Scene("a yes to pruning is needed at a removal", [claim(sync("Prune=confirm"))], REMOVED),
    Scene(
        "a selector is applied by force", [deployment()], [marked(RESELECTED, sync("Force=true"))]
    ),
    Scene(
        "force is taken off",
        [claim(_ANEW)],
        [claim()],
        others=[patch(claim(), sync("Replace=false"))],
    ),
    Scene("the removal needs a yes", [claim(sync("Delete=confirm"))], REMOVED),
    Scene(
        "a member has an owner",
        [claim()],
        REMOVED,
        others=[config(), owned(patch(claim()), config())],
    ),
    Scene(
        "a member with an owner is dropped",
        [claim()],
        [],
        others=[config(), owned(patch(claim()), config())],
    ),
    Scene(
        "the project denies a claim",
        [claim()],
        REMOVED,
        {"spec": {"project": HOME}},
        others=[_DENIAL],
    ),
    Scene("an id is copied", [config()], [], others=[_COPY], config=BY_ANNOTATION),
    Scene(
        "an id is copied before a removal",
        [config()],
        REMOVED,
        others=[_COPY],
        config=BY_ANNOTATION,
    ),
    Scene(
        "the label is only Helm's",
        [],
        REMOVED,
        others=[marked(claim(), labels=INSTANCE)],
        config=BY_ANNOTATION,
    ),
    Scene(
        "a labelled StatefulSet is dropped", [stateful_set(labels=INSTANCE)], [], config=BY_LABEL
    ),
    Scene("a labelled StatefulSet stays", *[[stateful_set(labels=INSTANCE)]] * 2, config=BY_LABEL),
    Scene(
        "a labelled StatefulSet is removed",
        [stateful_set(labels=INSTANCE)],
        REMOVED,
        config=BY_LABEL,
    ),
    Scene(
        "an id is left from another method",
        [claim(), config(_copied_from(config()))],
        REMOVED,
        config=BY_LABEL,
    ),
    Scene(
        "a stranger has the label",
        [],
        [],
        others=[marked(claim(), labels=INSTANCE)],
        config=BY_LABEL,
    ),
    Scene(
        "it tracks by a label of its own",
        [stateful_set(labels=INSTANCE), claim()],
        [],
        config=BY_LABEL | {"application.instanceLabelKey": "acme.io/app"},
    ),
    Scene(
        "a labelled CRD is dropped",
        [marked(crd(), labels=INSTANCE)],
        [],
        others=[widget()],
        config=BY_LABEL,
    ),
]


def scenes(version):
    return [*common.SCENES, *_SCENES]


def choices(version):
    options = ["Prune=false", "Delete=false", "Prune=confirm", "Delete=confirm", "Force=true"]
    options += ["Replace=true", "Force=true,Replace=true", "Prune=false, Delete=false"]
    marks = [*map(sync, options), KEEP, {f"{DOMAIN}/compare-options": "IgnoreExtraneous"}]
    hooks = [argo_hook("PreSync"), argo_hook("PostSync", "HookFailed"), hook("post-upgrade")]
    defaults = ["Prune=false", "Delete=false", "PruneLast=true", "PrunePropagationPolicy=orphan"]
    return Choices(
        marks=[*marks, *hooks, sync("ServerSideApply=true"), {f"{DOMAIN}/sync-wave": "1"}],
        new_marks=[argo_hook("Skip"), argo_hook("Sync", "HookSucceeded"), hook("pre-rollback")],
        live_marks=marks,
        settings=[CHART, CHART, CHART, *map(policy, defaults), policy(automated=None)],
        new_settings=[
            policy("Replace=true"),
            policy("ServerSideApply=true"),
            _respecting("StatefulSet", "/spec/replicas"),
        ],
        configs=[BY_LABEL, BY_ANNOTATION, BY_BOTH],
        is_a_chart=lambda settings: "source" in settings.get("spec", {}),
    )
