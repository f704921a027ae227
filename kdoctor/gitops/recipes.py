"""What an installation is rendered from. If that is the same on both sides, it is untouched."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from msgspec import json

from kdoctor.gitops.catalog import Catalog, Data
from kdoctor.gitops.errors import Unrenderable
from kdoctor.gitops.trees import File, Files
from kdoctor.gitops.workshop import Workshop
from kdoctor.model.chart import Chart, ValueKey
from kdoctor.model.json_fields import mapping, text
from kdoctor.model.manifest import Manifest
from kdoctor.model.operations import Json
from kdoctor.model.refs import ObjectRef

_ONLY_WHEN = ("interval", "retryInterval", "timeout")


@dataclass(frozen=True)
class Rendering:
    manifests: tuple[Manifest, ...] = field(default=(), repr=False)
    version: str = ""  # of its chart
    charts: tuple[Chart, ...] = ()
    value_keys: frozenset[ValueKey] = frozenset()  # that are set
    untested: tuple[str, ...] = ()  # each completes "Not tested: "
    unset: tuple[str, ...] = ()  # variables that have neither a value nor a default
    skips_crds: bool = False  # its controller leaves out those in crds/
    error: Unrenderable | None = None


@dataclass(eq=False)
class Recipe:
    """A planner fills it in. All that can change the rendering must be noted here."""

    ref: ObjectRef
    definition: Manifest
    catalog: Catalog
    shop: Workshop
    render: Callable[[], Rendering] = Rendering
    files: list[File] = field(default_factory=list)
    found: dict[ObjectRef, Manifest | None] = field(default_factory=dict)  # sources and values
    fetches: list[str] = field(default_factory=list)  # all that it asks of the network
    branches: set[str] = field(default_factory=set)  # for which the working tree stands
    version: str = ""  # as it is asked for
    is_of_checkout: bool = False  # it deploys a folder of the checkout
    _notes: list[Any] = field(default_factory=list)

    @property
    def spec(self) -> Json:
        return mapping(self.definition.body, "spec")

    @property
    def home(self) -> str:
        return self.ref.namespace or ""

    def note(self, *facts: Any) -> None:
        self._notes.append(facts)

    def note_spec(self, spec: Json) -> None:
        self.note({key: value for key, value in spec.items() if key not in _ONLY_WHEN})

    def reads(self, files: Files) -> None:
        self.files += files.values()
        self.note([(ascii(path), each.id) for path, each in files.items()])

    def find(self, ref: ObjectRef) -> Manifest | None:
        self.found[ref] = self.catalog.find(ref)
        return self.found[ref]

    def data(self, reference: Json) -> tuple[ObjectRef, Data, Data]:
        """The ConfigMap or Secret that it names, and what that holds now and held at the base."""
        catalog = self.catalog
        ref = ObjectRef("", text(reference, "kind"), self.home, text(reference, "name"))
        now, self.found[ref] = catalog.data(ref), catalog.objects.get(ref)
        return ref, now, catalog.before.data(ref) if catalog.before else now

    def mentions(self, word: str) -> bool:
        """In its files, or in what it patches into them."""
        return any(word in each.text for each in self.files) or word in self._patches

    @cached_property
    def _patches(self) -> str:
        return str(self.spec.get("patches", ""))

    @cached_property
    def key(self) -> str:
        facts = [self.ref, self._notes, self.fetches]
        return hashlib.sha256(json.encode(facts, order="sorted")).hexdigest()
