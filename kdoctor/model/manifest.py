"""An object that is about to be applied."""

import re
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar, cast

from msgspec import Struct, ValidationError

from kdoctor.model.json_fields import mapping
from kdoctor.model.refs import Location, ObjectRef, split_api_version
from kdoctor.model.shapes import to_shape

T = TypeVar("T")


def is_in_crds_folder(template: str | None) -> bool:
    return bool(re.match(r"([^/\n]+/(charts/[^/\n]+/)*)?crds/", template or ""))


class Unrendered(Struct, frozen=True):
    """A folder whose files are not what will be applied, since a tool renders them first."""

    folder: Path
    why: str
    command: tuple[str, ...]  # prints what will be applied


class PrintedRelease(Struct, frozen=True):
    """What the header of `helm upgrade --dry-run` says of the manifests beneath it."""

    name: str
    namespace: str


class CrdHook(Struct, frozen=True, kw_only=True):
    """A Helm hook that applies CRDs, and how it does that."""

    kind: str
    name: str
    verb: str  # apply, replace or create
    server_side: bool
    forces: bool
    is_assumed: bool = False  # they are in its image, and taken to be those of its chart

    def __str__(self) -> str:
        return f"{self.kind} {self.name}"


class Manifest(Struct, frozen=True, dict=True):
    """`body` is plain JSON data, with a string `apiVersion` and `kind` and a `metadata` map."""

    body: dict[str, Any]
    location: Location
    draft: bool = False  # Kustomize or Helm changes it first, so only its type is certain
    printed: PrintedRelease | None = None
    deployer: str | None = None  # the object that it was rendered from, as --rendered names it
    applied_by: CrdHook | None = None
    applies_unknown_crds: bool = False  # it is a hook whose CRDs could not be found

    @property
    def api_version(self) -> str:
        return str(self.body["apiVersion"])

    @property
    def group(self) -> str:
        return split_api_version(self.api_version)[0]

    @property
    def version(self) -> str:
        return split_api_version(self.api_version)[1]

    @property
    def kind(self) -> str:
        return str(self.body["kind"])

    @property
    def name(self) -> str:
        metadata = self.body["metadata"]
        return str(metadata.get("name") or metadata.get("generateName") or "")

    @property
    def namespace(self) -> str | None:
        return self.body["metadata"].get("namespace") or None

    @property
    def chart(self) -> str:
        """The name of the outermost chart that it was rendered from, if any."""
        return (self.location.template or "").partition("/")[0]

    @property
    def hook_events(self) -> list[str]:
        """At which Helm runs it."""
        return self.marks("annotations").get("helm.sh/hook", "").lower().replace(",", " ").split()

    @property
    def from_crds_folder(self) -> bool:
        return is_in_crds_folder(self.location.template)

    def ref(self, home: str | None = None) -> ObjectRef:
        """`home` is where it goes if it names no namespace."""
        return ObjectRef(self.group, self.kind, self.namespace or home, self.name)

    def marks(self, section: str) -> dict[str, str]:
        """Its `labels` or `annotations`."""
        return {key: str(value) for key, value in mapping(self.body["metadata"], section).items()}

    def shaped(self, shape: type[T]) -> T | None:
        """None if it does not fit, which a dry run then explains."""
        if shape not in self._shapes:
            try:
                value = to_shape({**self.body, "metadata": {"name": self.name}}, shape)
            except ValidationError:
                value = None
            self._shapes[shape] = value  # in one go, since several contexts share a manifest
        return cast("T | None", self._shapes[shape])

    @cached_property
    def _shapes(self) -> dict[type, object]:
        """Checks run many times over, and a CRD can be large."""
        return {}
