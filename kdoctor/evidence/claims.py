"""A finalizer on some kind of object, and the names that tie a workload or Lease to it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, cached_property

from kdoctor.model.refs import Resource
from kdoctor.model.shapes import Entry

# Words that say nothing about whose finalizer it is.
_NEUTRAL = frozenset(
    """
    app application apis cleanup cloud cluster co com config controller core crd custom default
    delete deletion dev external final finalize hold inuse infra infrastructure internal io
    k8s kube kubernete local main manager net operator org protect protection resource server
    service sh sig system tech v1 xk8s
    """.split()  # noqa: SIM905
)
_ROLES = frozenset(["finalizer", "finalizers", "operator", "controller"])
# Domains that many unrelated operators share. They count only if nothing else is left.
_SHARED = frozenset(["cattle", "coreo", "example", "github", "openshift", "test"])
# Field managers that write on behalf of anyone.
_CLIENTS = re.compile(
    r"kubectl|helm|OpenAPI-Generator|[Pp]ython|curl|Mozilla|unknown|before-first-apply|kdoctor"
    r"|argocd-controller|kustomize-controller|fleetagent|Terraform|pulumi"
)
# Field managers that are some controller, but do not say which.
_NAMELESS = ("manager", "main", "operator", "controller", "Go-http-client")
CONTROL_PLANE = {"kube-apiserver", "kube-controller-manager", "cloud-controller-manager", "k3s"}


@dataclass(frozen=True)
class Claim:
    """Objects that have all of this in common share one verdict."""

    finalizer: str
    resource: Resource
    added_by: tuple[str, ...]  # the field managers, other than clients, that own this finalizer
    managers: tuple[str, ...]  # those of them, or of the object, that may name the controller

    @classmethod
    def of(cls, entry: Entry, finalizer: str) -> "Claim":
        writers = [
            each for each in entry.metadata.managed_fields if not _CLIENTS.match(each.manager)
        ]
        added_by = tuple(writer.manager for writer in writers if writer.added(finalizer))
        others = () if entry.resource.built_in else (writer.manager for writer in writers)
        managers = set(added_by or others).difference(_NAMELESS, CONTROL_PLANE)
        return cls(finalizer, entry.resource, added_by, tuple(sorted(managers)))

    def rivals(self, other: "Claim") -> bool:
        """Whether two finalizers on one object seem to have different owners."""
        same_domain = within(self.domain, other.domain) or within(other.domain, self.domain)
        same_writer = set(self.added_by) & set(other.added_by)
        return bool(self.domain and other.domain) and not same_domain and not same_writer

    @cached_property
    def domain(self) -> str:
        head = self.finalizer.partition("/")[0].lower()
        return head if "." in head else ""

    def domain_names(self, group: str) -> bool:
        """`keda.sh` is named by `finalizer.keda.sh`, and `kafka.strimzi.io` by `strimzi.io`."""
        return "." in group and (within(self.domain, group) or within(group, self.domain))

    @cached_property
    def stems(self) -> frozenset[str]:
        """The words of the finalizer's domain that may be a product's name."""
        stems = _stems(self.finalizer.partition("/")[0].split("."))
        return stems - _SHARED or stems

    @cached_property
    def loose_stems(self) -> frozenset[str]:
        """Words that tie only a workload which looks like a controller anyway."""
        loose = _words(self.finalizer.partition("/")[2])
        at_home = not self.domain or self.domain_names(self.resource.group)
        if at_home and not self.resource.built_in:
            loose += [self.resource.kind, *self.resource.group.split(".")]
        return _stems(loose) - _SHARED

    @cached_property
    def manager_stems(self) -> frozenset[str]:
        return _stems(self.managers)

    @cached_property
    def firm_stems(self) -> frozenset[str]:
        return self.stems | self.manager_stems


def within(domain: str, parent: str) -> bool:
    return bool(parent) and (domain == parent or domain.endswith(f".{parent}"))


@cache
def phrases(name: str) -> frozenset[str]:
    """Every run of words in a name, spelled as stems are: `cert-manager` gives `certmanager`."""
    words = _words(name)
    ends = range(len(words) + 1)
    return frozenset("".join(words[i:j]).removesuffix("s") for j in ends for i in range(j))


def _stems(labels: Iterable[str]) -> frozenset[str]:
    """Each label as one word, with and without a role such as `-operator`."""
    stems = set()
    for words in map(_words, labels):
        stems |= {"".join(words), "".join(word for word in words if word not in _ROLES)}
    return frozenset(stem.removesuffix("s") for stem in stems - _NEUTRAL) - _NEUTRAL - _ROLES - {""}


def _words(name: str) -> list[str]:
    return re.findall(r"[a-z0-9]+", name.lower())
