"""A Flux Kustomization."""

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
    gone,
    hook,
    marked,
    merged,
    namespace,
    patch,
    stateful_set,
    unplaced,
    widget,
)
from tests.conformance.scenes import common
from tests.conformance.scenes.common import INVALID, OWNED_CLAIM, RESELECTED, SHARED
from tests.lab import objects

DOMAIN = "kustomize.toolkit.fluxcd.io"


def spec(**fields):
    return {"spec": fields}


def flux(**marks):
    return {f"{DOMAIN}/{key}": value for key, value in marks.items()}


def suspension(parent):
    return patch(parent, spec={"suspend": True})


ACCOUNT = objects.manifest("v1", "ServiceAccount", f"{HOME}/deployer")
AS_THE_ACCOUNT = spec(serviceAccountName="deployer")
_SELF = objects.manifest(f"{DOMAIN}/v1", "Kustomization", f"{HOME}/{HOME}")
_FORCED, _UNPRUNED = spec(force=True), flux(prune="disabled")
_RESIZED = [common.DELETING], [stateful_set(size="2Gi", whenDeleted="Delete")]

_SCENES = [
    Scene(
        "the ordinals move",
        [stateful_set(whenScaled="Delete")],
        [merged(stateful_set(whenScaled="Delete"), spec(ordinals={"start": 1}))],
    ),
    Scene(
        "the replicas are ignored",
        *[[common.SHEDDING]] * 2,
        spec(ignore=[{"paths": ["/spec/replicas"], "target": {"kind": "StatefulSet"}}]),
        others=[common.SCALED_UP],
    ),
    Scene("it does not prune", [claim()], [], spec(prune=False)),
    Scene("pruning is turned on", [claim()], [], spec(prune=False), spec(prune=True)),
    Scene("prune is disabled", [claim(_UNPRUNED), marked(config(), labels=_UNPRUNED)], []),
    Scene("prune is disabled in capitals", [claim(flux(prune="Disabled"))], []),
    Scene("Helm's marks mean nothing", [claim(KEEP), config(hook("pre-install"))], []),
    Scene("a kept claim's namespace goes", [namespace(), claim(_UNPRUNED, home=INNER)], []),
    Scene("the live object is ignored", [claim()], [], others=[patch(claim(), flux(ssa="Ignore"))]),
    Scene(
        "the live object is not reconciled",
        [deployment()],
        [RESELECTED],
        others=[patch(deployment(), flux(reconcile="disabled"))],
    ),
    Scene("it is only created", [deployment()], [marked(RESELECTED, flux(ssa="IfNotPresent"))]),
    Scene(
        "its labels were removed",
        [claim()],
        [],
        others=[patch(claim(), labels=flux(name=None, namespace=None))],
    ),
    Scene(
        "its labels were removed before a removal",
        [claim(), config()],
        REMOVED,
        others=[patch(claim(), labels=flux(name=None, namespace=None))],
    ),
    Scene("a claim is forced", [claim()], [SHARED], _FORCED),
    Scene("an owner is forced", [deployment()], [RESELECTED], _FORCED, others=[OWNED_CLAIM]),
    Scene("a harmless object is forced", [deployment()], [RESELECTED], _FORCED),
    Scene("a StatefulSet is forced", *_RESIZED, _FORCED),
    Scene("an invalid owner is forced", [deployment()], [INVALID], _FORCED, others=[OWNED_CLAIM]),
    Scene(
        "force is only on the live object",
        [claim()],
        [SHARED],
        others=[patch(claim(), flux(force="enabled"))],
    ),
    Scene("a CRD is forced", [crd()], [crd(scope="Cluster")], _FORCED, others=[widget()]),
    Scene(
        "a forced CRD drops its stored version",
        [crd()],
        [crd(versions=["v2"])],
        _FORCED,
        others=[widget()],
    ),
    Scene("the target decides", *[[unplaced(claim())]] * 2, spec(targetNamespace=HOME)),
    Scene("the target overrules", *[[claim(home="elsewhere")]] * 2, spec(targetNamespace=HOME)),
    Scene(
        "the target moves",
        *[[claim()]] * 2,
        spec(targetNamespace=HOME),
        spec(targetNamespace=INNER),
        others=[namespace()],
    ),
    Scene("it is removed without pruning", [claim()], REMOVED, spec(prune=False)),
    Scene("its policy is Delete", [claim()], REMOVED, spec(prune=False, deletionPolicy="Delete")),
    Scene("its policy is Orphan", [claim()], REMOVED, spec(deletionPolicy="Orphan")),
    Scene("it is suspended", [claim()], REMOVED, others=[suspension(_SELF)]),
    Scene("its account is gone", [claim()], REMOVED, AS_THE_ACCOUNT, others=[gone(ACCOUNT)]),
    Scene("its account is there", [claim()], REMOVED, AS_THE_ACCOUNT),
    Scene(
        "its inventory is lost",
        [claim()],
        REMOVED,
        others=[patch(_SELF, status={"inventory": None})],
    ),
]


def scenes(version):
    return [*common.SCENES, *_SCENES]


def choices(version):
    stopping = [flux(reconcile="disabled"), flux(ssa="Ignore")]
    marks = [
        _UNPRUNED,
        flux(force="enabled"),
        flux(force="Enabled"),
        flux(ssa="IfNotPresent"),
        KEEP,
    ]
    policies = [spec(deletionPolicy=each) for each in ("Delete", "Orphan", "WaitForTermination")]
    return Choices(
        marks=[*marks, flux(ssa="Merge")],
        new_marks=stopping,
        live_marks=[*marks, *stopping],
        settings=[_FORCED, _FORCED, _FORCED, spec(prune=False), *policies],
        new_settings=[_FORCED, spec(prune=True)],
        is_a_chart=lambda settings: False,
        has_a_home=lambda settings: False,
    )
