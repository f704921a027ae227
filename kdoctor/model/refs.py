"""How objects, their types and places in files are named."""

import re
from collections.abc import Iterable
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from kdoctor.model.errors import KdoctorError

Key = tuple[str, str, str | None, str]

# Served by kube-apiserver itself. Other groups that end in k8s.io belong to add-ons.
BUILT_IN_GROUPS = frozenset(
    ["", "apps", "autoscaling", "batch", "extensions", "policy"]
    + [
        f"{name}.k8s.io"
        for name in (
            *("admissionregistration", "apiextensions", "apiregistration", "authentication"),
            *("authorization", "certificates", "coordination", "discovery", "events"),
            *("flowcontrol.apiserver", "internal.apiserver", "networking", "node"),
            *("rbac.authorization", "resource", "scheduling", "storage", "storagemigration"),
        )
    ]
)


def join_api_version(group: str, version: str) -> str:
    return f"{group}/{version}" if group else version


def split_api_version(api_version: str) -> tuple[str, str]:
    group, _, version = api_version.rpartition("/")
    return group, version


def split_requirement(text: str) -> tuple[str, str | None]:
    """GROUP/VERSION[/KIND] as an API version and a kind. The core group may be left out."""
    match = re.fullmatch(
        r"(?:core/|/)?((?:[a-z0-9.-]+/)??v\d\w*|[a-z0-9.-]+/[a-z]\w*)(?:/(\w+))?", text
    )
    if not match:
        raise KdoctorError(f"The required API {text!r} is not GROUP/VERSION or GROUP/VERSION/KIND.")
    return match[1], match[2]


class ObjectRef(Struct, frozen=True, gc=False):
    """One object in a cluster."""

    group: str
    kind: str
    namespace: str | None
    name: str
    uid: str | None = None

    @property
    def key(self) -> Key:
        """The object's address, which a replacement with another uid shares."""
        return self.group, self.kind, self.namespace, self.name

    @property
    def is_namespace(self) -> bool:
        return (self.group, self.kind) == ("", "Namespace")

    @property
    def is_crd(self) -> bool:
        return (self.group, self.kind) == ("apiextensions.k8s.io", "CustomResourceDefinition")

    @property
    def is_api_service(self) -> bool:
        return (self.group, self.kind) == ("apiregistration.k8s.io", "APIService")

    @property
    def argument(self) -> str:
        """TYPE/NAME, for kubectl and kdoctor."""
        if self.is_crd:
            return f"crd/{self.name}"
        group = "" if self.group in BUILT_IN_GROUPS else f".{self.group}"
        return f"{self.kind.lower()}{group}/{self.name}"

    def __str__(self) -> str:
        kind = "CRD" if self.is_crd else self.kind
        return f"{kind} {self.namespace}/{self.name}" if self.namespace else f"{kind} {self.name}"


def refs_of(keys: Iterable[Key]) -> list[ObjectRef]:
    return sorted((ObjectRef(*key) for key in keys), key=str)


def named(keys: Iterable[Key]) -> list[str]:
    return list(map(str, refs_of(keys)))


def namespace_ref(name: str, uid: str | None = None) -> ObjectRef:
    return ObjectRef("", "Namespace", None, name, uid)


def crd_ref(name: str, uid: str | None = None) -> ObjectRef:
    return ObjectRef("apiextensions.k8s.io", "CustomResourceDefinition", None, name, uid)


class Resource(Struct, frozen=True, rename="camel", omit_defaults=True, dict=True, cache_hash=True):
    """A type that the cluster serves. It is read and written at the first of `versions`."""

    group: str
    plural: str
    kind: str
    namespaced: bool
    versions: tuple[str, ...]
    verbs: tuple[str, ...] = ()
    aliases: tuple[str, ...] = ()
    custom: bool = False  # known to come from a CRD

    @cached_property
    def name(self) -> str:
        return f"{self.plural}.{self.group}" if self.group else self.plural

    @property
    def api_version(self) -> str:
        return join_api_version(self.group, self.versions[0])

    def at(self, version: str) -> "Resource":
        """The same type, to be read and written at this version. Empty means the usual one."""
        return replace(self, versions=(version,)) if version else self

    @property
    def built_in(self) -> bool:
        return self.group in BUILT_IN_GROUPS and not self.custom

    @property
    def honours_dry_run(self) -> bool:
        """An aggregated API may ignore `dryRun`, and make the change."""
        return self.built_in or self.custom


class Location(Struct, frozen=True, omit_defaults=True):
    """A line in a manifest file, and the chart's file that Helm rendered it from."""

    file: str
    line: int
    template: str | None = None

    @property
    def unlocated_template(self) -> str | None:
        """The template, unless `file` is that very file, as `preflight` finds it in a folder."""
        within = (self.template or "").partition("/")[2]
        return None if within and f"/{self.file}".endswith(f"/{within}") else self.template

    def __str__(self) -> str:
        here = f"{self.file}:{self.line}"
        return f"{self.template} ({here})" if self.unlocated_template else here


def is_older(version: str, other: str) -> bool:
    """By the priority of API versions: v1alpha1, v2alpha1, v1beta1, v1, v2."""

    def priority(name: str) -> tuple[int, ...]:
        match = re.fullmatch(r"v(\d+)(?:(alpha|beta)(\d+))?", name)
        stages = {"alpha": 1, "beta": 2, None: 3}
        return (stages[match[2]], int(match[1]), int(match[3] or 0)) if match else (0,)

    return priority(version) < priority(other)


def minor_of(version: str) -> int | None:
    """34 for `1.34`, `v1.34.3` or `v1.34.3-eks-1a2b`."""
    match = re.fullmatch(r"v?1\.(\d{1,3})([.+-].*)?", version.strip())
    return int(match[1]) if match else None
