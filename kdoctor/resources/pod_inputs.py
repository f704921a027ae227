"""The objects that a pod, a workload or their like refers to."""

from collections.abc import Iterator

from kdoctor.model.operations import Json
from kdoctor.model.queries import Digest
from kdoctor.model.shapes import LabelSelector, Shape, to_shape

# By field, the kind of object that it names. Where its value is a map, the name is under `name`.
_FIELDS = {
    field: kind
    for kind, fields in {
        "ServiceAccount": ("serviceAccountName",),
        "ConfigMap": ("configMap", "configMapRef", "configMapKeyRef"),
        "Secret": (
            *("secret", "secretName", "secretRef", "secretKeyRef"),
            *("imagePullSecrets", "nodePublishSecretRef"),
        ),
        "PersistentVolumeClaim": ("claimName",),
        "PersistentVolume": ("volumeName",),
        "StorageClass": ("storageClassName",),
        "PriorityClass": ("priorityClassName",),
        "RuntimeClass": ("runtimeClassName",),
        "IngressClass": ("ingressClassName",),
        "Service": ("service",),
    }.items()
    for field in fields
}


class Needs(Shape, frozen=True):
    """What one object refers to."""

    name: str
    namespace: str | None = None
    named: tuple[str, ...] = ()  # as `Kind/name`
    selector: LabelSelector | None = None  # the pods that it serves or guards
    pod_labels: dict[str, str] = {}
    active: bool = True  # False if it has finished, or is scaled to zero or suspended
    finished: bool = False


class PodInputs(Digest):
    answer_type = list[Needs]

    @property
    def key(self) -> str:
        return f"needs|{self.resource}|{self.namespace or ''}"

    def of(self, objects: list[Json]) -> list[Needs]:
        return [self._needs(each) for each in objects]

    def _needs(self, obj: Json) -> Needs:
        meta, spec = obj["metadata"], obj.get("spec") or {}
        template = spec.get("jobTemplate", {}).get("spec", spec).get("template", obj)
        named = {*named_in(spec), *named_in({"imagePullSecrets": obj.get("imagePullSecrets")})}
        if target := spec.get("scaleTargetRef"):
            named.add(f"{target.get('kind')}/{target.get('name')}")
        if "containers" in (pod := template.get("spec") or {}):
            named.add(f"ServiceAccount/{pod.get('serviceAccountName') or 'default'}")
        finished = _has_finished(obj.get("status") or {})
        return Needs(
            name=meta["name"],
            namespace=meta.get("namespace"),
            named=tuple(sorted(named)),
            selector=self._selector(spec),
            pod_labels=template.get("metadata", {}).get("labels") or {},
            active=not (finished or spec.get("replicas") == 0 or spec.get("suspend")),
            finished=finished,
        )

    def _selector(self, spec: Json) -> LabelSelector | None:
        selector = spec.get("podSelector", spec.get("selector"))
        if self.resource == "services":
            return LabelSelector(selector) if selector else None
        return None if selector is None else to_shape(selector, LabelSelector)


def _has_finished(status: Json) -> bool:
    """Of a pod or a Job."""
    reached = {each["type"] for each in status.get("conditions") or () if each["status"] == "True"}
    return status.get("phase") in ("Succeeded", "Failed") or bool(reached & {"Complete", "Failed"})


def named_in(value: object, field: str = "") -> Iterator[str]:
    if isinstance(value, list):
        for item in value:
            yield from named_in(item, field)
        return
    name = value.get("name") if isinstance(value, dict) else value
    if field in _FIELDS and isinstance(name, str):
        yield f"{_FIELDS[field]}/{name}"
    for key, item in value.items() if isinstance(value, dict) else ():
        if key not in ("metadata", "volumeAttributes", "options"):  # free text, under any key
            yield from named_in(item, key)
