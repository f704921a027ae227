"""The fields of the built-in kinds that an update may not change.

The source is each kind's Validate...Update function, in pkg/apis/GROUP/validation/validation.go of
kubernetes/kubernetes 1.34. A field that some version lets change is left out.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from kdoctor.model.json_fields import at
from kdoctor.model.operations import Json

Condition = Callable[[Json, Json], bool]  # of the live object and the manifest


class Immutable(NamedTuple):
    path: str
    when: Condition = lambda _live, _new: True
    whole: bool = False  # it is replaced in one piece, so whatever the manifest lacks is removed
    but: tuple[str, ...] = ()  # fields beneath it that may change, on paths without list indexes


def _live_has(path: str, value: object = None) -> Condition:
    return lambda live, _: at(live, path) == value if value else bool(at(live, path))


def _once_set(path: str) -> Immutable:
    return Immutable(path, lambda live, _: at(live, path) is not None)


def _not(condition: Condition) -> Condition:
    return lambda live, new: not condition(live, new)


def _of_service(path: str, *types: str) -> Immutable:
    """The server keeps the value if it is left out, and drops it with a change of type."""

    def holds(live: Json, new: Json) -> bool:
        return all(
            at(e, path) and (at(e, "spec.type") or "ClusterIP") in types for e in (live, new)
        )

    return Immutable(path, holds)


def _all(*paths: str) -> list[Immutable]:
    return list(map(Immutable, paths))


_SELECTOR = Immutable("spec.selector", whole=True)
_IS_SEALED = _live_has("immutable")
_IS_SUSPENDED = _live_has("spec.suspend")
_SCHEDULING = ("nodeSelector", "affinity", "tolerations", "schedulingGates")
_ALIAS = "serviceAccount"  # the server copies serviceAccountName there
_VOLUME_SOURCES = (
    *("awsElasticBlockStore", "azureDisk", "azureFile", "cephfs", "cinder", "fc", "flexVolume"),
    *("gcePersistentDisk", "hostPath", "iscsi", "local", "nfs", "rbd", "vsphereVolume"),
)
IMMUTABLE_FIELDS: dict[str, list[Immutable]] = {
    "deployments.apps": [_SELECTOR],
    "daemonsets.apps": [_SELECTOR],
    "replicasets.apps": [_SELECTOR],
    "statefulsets.apps": [
        _SELECTOR,
        *_all("spec.serviceName", "spec.podManagementPolicy"),
        Immutable(
            "spec.volumeClaimTemplates",
            whole=True,
            but=("apiVersion", "kind", "status", "metadata.creationTimestamp"),
        ),
    ],
    "jobs.batch": [
        Immutable("spec.template", _not(_IS_SUSPENDED), but=(f"spec.{_ALIAS}",)),
        Immutable(
            "spec.template.spec",
            _IS_SUSPENDED,
            but=(_ALIAS, *_SCHEDULING, "containers.resources", "initContainers.resources"),
        ),
        Immutable("spec.completions", _not(_live_has("spec.completionMode", "Indexed"))),
        *_all("spec.selector", "spec.completionMode", "spec.podFailurePolicy"),
        *_all("spec.backoffLimitPerIndex", "spec.managedBy", "spec.successPolicy"),
    ],
    "pods": [
        Immutable(
            "spec",
            but=(
                *(_ALIAS, *_SCHEDULING, "containers.image", "initContainers.image"),
                *("activeDeadlineSeconds", "terminationGracePeriodSeconds"),
            ),
        )
    ],
    "services": [
        _of_service("spec.clusterIP", "ClusterIP", "NodePort", "LoadBalancer"),
        _of_service("spec.healthCheckNodePort", "LoadBalancer"),
        Immutable(
            "spec.loadBalancerClass",
            lambda live, new: at(live, "spec.type") == at(new, "spec.type") == "LoadBalancer",
        ),
    ],
    "endpointslices.discovery.k8s.io": _all("addressType"),
    "ingressclasses.networking.k8s.io": _all("spec.controller"),
    "configmaps": [Immutable(path, _IS_SEALED) for path in ("immutable", "data", "binaryData")],
    "secrets": [
        Immutable("type"),
        *(Immutable(path, _IS_SEALED) for path in ("immutable", "data")),
    ],
    "rolebindings.rbac.authorization.k8s.io": _all("roleRef"),
    "clusterrolebindings.rbac.authorization.k8s.io": _all("roleRef"),
    "persistentvolumeclaims": [
        *_all("spec.accessModes", "spec.selector", "spec.volumeMode"),
        *_all("spec.dataSource", "spec.dataSourceRef"),
        *map(_once_set, ("spec.storageClassName", "spec.volumeName")),
        Immutable("spec.resources", _not(_live_has("status.phase", "Bound"))),
    ],
    "persistentvolumes": [
        *_all("spec.volumeMode", *(f"spec.{source}" for source in _VOLUME_SOURCES)),
        Immutable("spec.csi", but=("controllerExpandSecretRef", "nodeExpandSecretRef")),
        _once_set("spec.nodeAffinity"),
    ],
    "storageclasses.storage.k8s.io": _all(
        "provisioner", "parameters", "reclaimPolicy", "volumeBindingMode"
    ),
    "volumeattributesclasses.storage.k8s.io": _all("driverName", "parameters"),
    "csidrivers.storage.k8s.io": _all("spec.attachRequired", "spec.volumeLifecycleModes"),
    "priorityclasses.scheduling.k8s.io": _all("value", "preemptionPolicy"),
    "runtimeclasses.node.k8s.io": _all("handler"),
    "resourcequotas": [
        Immutable(  # in any order
            "spec.scopes",
            lambda live, new: len({frozenset(at(e, "spec.scopes") or ()) for e in (live, new)}) > 1,
        )
    ],
    "customresourcedefinitions.apiextensions.k8s.io": _all("spec.scope", "spec.names.kind"),
}
# What the conditions above read, besides the fields themselves, in the types that snapshots keep.
CONTEXT = ("spec.type", "spec.resources", "status.phase", "status.capacity")
# Their immutable fields may hold a secret, so a snapshot has none of them.
PRIVATE = (
    *("configmaps", "secrets", "jobs.batch", "pods", "persistentvolumes"),
    *("storageclasses.storage.k8s.io", "volumeattributesclasses.storage.k8s.io"),
)
# What the server puts into a field of this name that is left out. The source is defaults.go, next
# to each validation.go.
DEFAULTS: dict[str, tuple[Any, ...]] = {
    "apiGroup": ("rbac.authorization.k8s.io",),
    "apiVersion": ("v1",),
    "attachRequired": (True,),
    "completionMode": ("NonIndexed",),
    "completions": (1,),
    "defaultMode": (0o644,),
    "divisor": ("0",),
    "dnsPolicy": ("ClusterFirst",),
    "enableServiceLinks": (True,),
    "expirationSeconds": (3600,),
    "failureThreshold": (3,),
    "imagePullPolicy": ("Always", "IfNotPresent"),
    "path": ("/",),
    "periodSeconds": (10,),
    "podManagementPolicy": ("OrderedReady",),
    "preemptionPolicy": ("PreemptLowerPriority",),
    "protocol": ("TCP",),
    "pullPolicy": ("Always", "IfNotPresent"),
    "reclaimPolicy": ("Delete",),
    "restartPolicy": ("Always",),
    "schedulerName": ("default-scheduler",),
    "scheme": ("HTTP",),
    "status": ("True",),
    "successThreshold": (1,),
    "terminationGracePeriodSeconds": (30,),
    "terminationMessagePath": ("/dev/termination-log",),
    "terminationMessagePolicy": ("File",),
    "timeoutSeconds": (1,),
    "type": ("Opaque",),
    "volumeBindingMode": ("Immediate",),
    "volumeLifecycleModes": (["Persistent"],),
    "volumeMode": ("Filesystem",),
}
