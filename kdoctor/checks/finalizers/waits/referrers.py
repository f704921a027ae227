"""The objects that refer to objects of some kind, by the usual spellings of a reference."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from kdoctor.model.operations import Json
from kdoctor.model.queries import Digest
from kdoctor.model.shapes import Shape

_SUFFIX = re.compile(r"(Names?|Refs?|Reference)$")
_SHORT_FOR = {
    "volume": "persistentvolume",
    "project": "appproject",
    "claim": "persistentvolumeclaim",
    "flavor": "resourceflavor",
}


class Reference(Shape, frozen=True):
    name: str  # of the object that refers
    namespace: str | None
    to: str
    to_namespace: str | None = None
    settled: bool = False  # it is bound or ready, so it has no more need of a source
    terminating: bool = False


@dataclass(frozen=True)
class Referrers(Digest):
    kind: str
    answer_type = list[Reference]

    @property
    def key(self) -> str:
        return f"referrers|{self.resource}|{self.namespace or ''}|{self.kind}"

    def of(self, objects: list[Json]) -> list[Reference]:
        return list(dict.fromkeys(each for obj in objects for each in self._made_by(obj)))

    def _made_by(self, obj: Json) -> Iterator[Reference]:
        meta, status = obj["metadata"], obj.get("status")
        status = status if isinstance(status, dict) else {}
        settled = status.get("readyToUse") is True or status.get("phase") == "Bound"
        going = "deletionTimestamp" in meta
        for key, value in obj.items():
            for name, home in self._named(key, value) if key != "metadata" else ():
                yield Reference(meta["name"], meta.get("namespace"), name, home, settled, going)

    def _named(self, key: str, value: Any) -> Iterator[tuple[str, str | None]]:
        if isinstance(value, list):
            yield from (found for item in value for found in self._named(key, item))
        elif isinstance(value, dict):
            if isinstance(name := value.get("name"), str) and self._means(value.get("kind") or key):
                yield name, str(value.get("namespace") or "") or None
            yield from (found for item in value.items() for found in self._named(*item))
        # A field called `clientSecret` holds a secret, and not a Secret's name.
        elif isinstance(value, str) and (_SUFFIX.search(key) or self.kind != "Secret"):
            yield from [(value, None)] if self._means(key) else ()

    def _means(self, word: object) -> bool:
        stem = _SUFFIX.sub("", str(word)).lower()
        return _SHORT_FOR.get(stem, stem).endswith(self.kind.lower())
