"""What every tool is asked to do."""

from tests.conformance.scene import (
    HOLD,
    HOME,
    INNER,
    REMOVED,
    Scene,
    claim,
    config,
    crd,
    deployment,
    merged,
    namespace,
    operator,
    owned,
    patch,
    stateful_set,
    widget,
)

INSTANCE = {"app.kubernetes.io/instance": HOME}
MISSPELT = merged(deployment(), {"spec": {"replicaz": 2}})
INVALID = deployment(replicas=-1)
RESELECTED = deployment(app="other")
SHARED = claim(accessModes=["ReadWriteMany"])
NARROWER = crd(fields=["size"])
OWNED_CLAIM = owned(claim(name="owned"), deployment())
DELETING = stateful_set(whenDeleted="Delete")
SHEDDING = stateful_set(replicas=2, whenScaled="Delete")
_UNSCALED = merged(SHEDDING, {"spec": {"replicas": None}})
SCALED_UP = patch(SHEDDING, spec={"replicas": 3})

SCENES = [
    Scene("a harmless change", [claim(), config()], [claim(), config(value="b"), deployment()]),
    Scene("a claim is dropped", [claim(), config()], []),
    Scene("a namespace is dropped", [namespace()], [], others=[claim(home=INNER)]),
    Scene("a CRD is dropped", [crd()], [], others=[widget()]),
    Scene("a CRD loses a field", [crd()], [NARROWER], others=[widget()]),
    Scene("an owner is dropped", [deployment()], [], others=[OWNED_CLAIM]),
    Scene("a StatefulSet is dropped", [stateful_set()], []),
    Scene("a StatefulSet that deletes its claims is dropped", [DELETING], []),
    Scene(
        "a StatefulSet that deletes its claims is scaled down",
        [SHEDDING],
        [stateful_set(replicas=1, whenScaled="Delete")],
    ),
    Scene(
        "replicas are left to an autoscaler",
        [SHEDDING],
        [_UNSCALED],
    ),
    Scene(
        "only the live StatefulSet deletes its claims",
        [stateful_set(replicas=2)],
        [stateful_set()],
        others=[
            patch(
                stateful_set(),
                spec={"persistentVolumeClaimRetentionPolicy": {"whenScaled": "Delete"}},
            )
        ],
    ),
    Scene("an autoscaler has the replicas", [SHEDDING], [_UNSCALED], others=[SCALED_UP]),
    Scene("a selector changes", [deployment()], [RESELECTED]),
    Scene("a field is misspelt", [deployment()], [MISSPELT]),
    Scene(
        "everything is removed",
        [claim(), crd(), namespace(), DELETING],
        REMOVED,
        others=[widget(), config(home=INNER)],
    ),
    Scene(
        "an operator is removed with its namespace",
        [*operator(), crd(), namespace()],
        REMOVED,
        others=[merged(widget(finalizers=[HOLD]), {"metadata": {"namespace": INNER}})],
    ),
]
