"""A finalizer on some kind of object, and the names that tie a workload or Lease to it."""

import re
from dataclasses import dataclass
from functools import cache, cached_property

from kdoctor.model.refs import Resource
from kdoctor.model.shapes import Entry

# Words that say nothing about whose finalizer it is.
_NEUTRAL = frozenset(
    """
    app application apis cleanup cloud cluster co com config controller core crd custom default
    delete deletion dev external final finalize hold in-use infra infrastructure internal io
    k8s kube kubernete local main manager net operator org protect protection resource server
    service sh sig system tech v1 xk8s
    """.split()  # noqa: SIM905
)
# Domains that many unrelated operators share. They count only if nothing else is left.
_SHARED = frozenset(["cattle", "coreo", "example", "github", "openshift", "test"])
# Field managers that write on behalf of anyone.
_GO_BETWEENS = re.compile(
    r"kubectl|helm|manager$|main$|operator$|controller$|Go-http-client|OpenAPI-Generator|[Pp]ython"
    r"|curl|Mozilla|unknown|before-first-apply|kdoctor|argocd-controller|kustomize-controller"
    r"|fleetagent|Terraform|pulumi"
)


@dataclass(frozen=True)
class Claim:
    """Objects that have all of this in common share one verdict."""

    finalizer: str
    resource: Resource
    added_by: tuple[str, ...]  # the field managers that own this finalizer
    managers: tuple[str, ...]  # those of them, or of the object, that may be the controller

    @classmethod
    def of(cls, entry: Entry, finalizer: str) -> "Claim":
        writers = entry.metadata.managed_fields
        added_by = tuple(writer.manager for writer in writers if writer.added(finalizer))
        managers = [name for name in added_by if not _GO_BETWEENS.match(name)]
        if not managers and not entry.resource.built_in:
            managers = [each.manager for each in writers if not _GO_BETWEENS.match(each.manager)]
        return cls(finalizer, entry.resource, added_by, tuple(sorted(set(managers))))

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
        labels = self.finalizer.partition("/")[0].split(".")
        stems = {_stem(label) for label in labels} - _NEUTRAL - {""}
        return frozenset(stems - _SHARED or stems)

    @cached_property
    def loose_stems(self) -> frozenset[str]:
        """Words that tie only a workload which looks like a controller anyway."""
        loose = re.findall(r"[a-z0-9]+", self.finalizer.partition("/")[2].lower())
        if not self.resource.built_in and (
            not self.domain or self.domain_names(self.resource.group)
        ):
            loose += [self.resource.kind, *self.resource.group.split(".")]
        return frozenset({_stem(word) for word in loose} - _NEUTRAL - _SHARED - {""})

    @cached_property
    def manager_stems(self) -> frozenset[str]:
        return frozenset({_stem(manager) for manager in self.managers} - _NEUTRAL - {""})


def within(domain: str, parent: str) -> bool:
    return bool(parent) and (domain == parent or domain.endswith(f".{parent}"))


@cache
def phrases(name: str) -> frozenset[str]:
    """Every run of words in a name, spelled as stems are: `cert-manager` gives `certmanager`."""
    words = re.findall(r"[a-z0-9]+", name.lower())
    ends = range(len(words) + 1)
    return frozenset("".join(words[i:j]).removesuffix("s") for j in ends for i in range(j))


def _stem(label: str) -> str:
    words = re.findall(r"[a-z0-9]+", label.lower())
    roles = ("finalizer", "finalizers", "operator", "controller")
    return "".join(word for word in words if word not in roles).removesuffix("s")
