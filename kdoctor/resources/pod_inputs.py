"""The service accounts and ConfigMaps that workloads name."""

from collections.abc import Iterator

from kdoctor.model.operations import Json
from kdoctor.model.queries import Digest

_CONFIG_MAP_KEYS = ("configMap", "configMapRef", "configMapKeyRef")


class PodInputs(Digest):
    """As `Kind/name`, by the Helm release of the workload. A pod that has an owner is left out."""

    answer_type = dict[str, list[str]]

    @property
    def key(self) -> str:
        return f"inputs|{self.resource}|{self.namespace or ''}"

    def of(self, objects: list[Json]) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for each in objects:
            meta = each.get("metadata", {})
            if not (self.resource == "pods" and meta.get("ownerReferences")):
                release = (meta.get("annotations") or {}).get("meta.helm.sh/release-name", "")
                found.setdefault(release, []).extend(set(_named_in(each.get("spec"))))
        return found


def _named_in(value: object) -> Iterator[str]:
    for item in value if isinstance(value, list) else ():
        yield from _named_in(item)
    for key, item in value.items() if isinstance(value, dict) else ():
        if key == "serviceAccountName":
            yield f"ServiceAccount/{item}"
        elif key in _CONFIG_MAP_KEYS and isinstance(item, dict):
            yield f"ConfigMap/{item.get('name')}"
        else:
            yield from _named_in(item)
