"""A finalizer on some kind of object, and the words that tie a workload or Lease to it."""

import re
from dataclasses import dataclass
from functools import cached_property

from kdoctor.facts.installations import field_managers
from kdoctor.facts.objects.names import product_of, stems_of, whole, within, words_of
from kdoctor.facts.workloads.grants import Grant
from kdoctor.model.refs import Resource
from kdoctor.model.shapes import Entry
from kdoctor.model.snapshot import Snapshot, derived


@dataclass(frozen=True)
class FinalizerIdentity:
    """Objects that have all of this in common share one verdict."""

    finalizer: str
    resource: Resource
    added_by: tuple[str, ...]  # the field managers, other than clients, that own this finalizer
    managers: tuple[str, ...]  # those of them, or of the object, that may name the controller
    on_own_type: bool  # False on a built-in kind, and on another product's custom resource

    def rivals(self, other: "FinalizerIdentity") -> bool:
        """Whether two finalizers on one object seem to have different owners."""
        same_domain = within(self.domain, other.domain) or within(other.domain, self.domain)
        same_writer = set(self.added_by) & set(other.added_by)
        return bool(self.domain and other.domain) and not same_domain and not same_writer

    @cached_property
    def domain(self) -> str:
        return domain_of(self.finalizer)

    def is_about(self, group: str) -> bool:
        """Whether rights on this API group point at the finalizer's controller."""
        return group == self.resource.group if self.on_own_type else names(self.domain, group)

    def is_named_in(self, grant: Grant) -> bool:
        return any(map(self.is_about, grant.rule.api_groups))

    def is_served_by(self, grant: Grant) -> bool:
        return self.is_named_in(grant) or grant.allows(self.resource)

    @cached_property
    def manager_stems(self) -> frozenset[str]:
        return stems_of(self.managers)

    @cached_property
    def domain_stems(self) -> frozenset[str]:
        labels = self.finalizer.partition("/")[0].split(".")
        return stems_of(labels[:-1] or labels)

    @cached_property
    def firm_stems(self) -> frozenset[str]:
        """The names of the product: from the finalizer, its API group and its field manager."""
        of_finalizer = product_of(self.domain) if self.domain else self.domain_stems
        return of_finalizer | self.maker_stems | self.manager_stems

    @cached_property
    def maker_stems(self) -> frozenset[str]:
        """From its own API group. As an image's organisation, `oam.dev` is spelled `oamdev`."""
        if not self.on_own_type:
            return frozenset()
        product, (*_, name, ending) = (
            product_of(self.resource.group),
            ["", *self.resource.group.split(".")],
        )
        return product | {whole(name + ending)} if whole(name) in product else product

    @cached_property
    def operator_name(self) -> str:
        """The program that the finalizer names, as `acme.io/topic-operator` does: `topic`."""
        *before, last = words_of(self.finalizer.rpartition("/")[2]) or [""]
        name = whole("-".join(before))
        return name if last == "operator" and name not in self.firm_stems else ""

    @cached_property
    def loose_stems(self) -> frozenset[str]:
        """Its other words, such as `backup`, which unrelated products use too."""
        labels = words_of(self.finalizer.partition("/")[2])
        if self.on_own_type:
            labels += [self.resource.kind, *self.resource.group.split(".")[:-1]]
        return self.domain_stems | stems_of(labels)

    @cached_property
    def words(self) -> frozenset[str]:
        """All that may tell the controller from its siblings, however common the word."""
        text = f"{self.finalizer} {self.resource.kind} {self.resource.group}"
        return frozenset(word.removesuffix("s") for word in words_of(text))


Rivals = tuple[FinalizerIdentity, ...]  # the object's other finalizers that have other owners


def identity_of(snapshot: Snapshot, entry: Entry, finalizer: str) -> FinalizerIdentity:
    resource, meta = entry
    writers = [each for each in meta.managed_fields if not field_managers.is_client(each.manager)]
    added_by = tuple(writer.manager for writer in writers if writer.added(finalizer))
    added_by = added_by or field_managers.by_annotations(meta)
    others = () if resource.built_in else (writer.manager for writer in writers)
    managers = sorted(set(filter(field_managers.names_a_product, added_by or others)))
    groups = groups_in_domain(snapshot, finalizer)
    on_own_type = not resource.built_in and (resource.group in groups or not groups)
    return FinalizerIdentity(finalizer, resource, added_by, tuple(managers), on_own_type)


def domain_of(finalizer: str) -> str:
    head = re.sub(r"^finalizers?\.", "", finalizer.partition("/")[0].lower())
    return head if "." in head else ""


def names(domain: str, group: str) -> bool:
    """`keda.sh` is named by `scaledobject.keda.sh`, and `kafka.strimzi.io` by `strimzi.io`."""
    return "." in group and (within(domain, group) or within(group, domain))


@derived
def groups_in_domain(snapshot: Snapshot, finalizer: str) -> frozenset[str]:
    """The add-on API groups that the finalizer's domain names."""
    return frozenset(each for each in add_on_groups(snapshot) if names(domain_of(finalizer), each))


@derived
def add_on_groups(snapshot: Snapshot) -> frozenset[str]:
    return frozenset(each.group for each in snapshot.discovery.resources if not each.built_in)


@derived
def other_products(snapshot: Snapshot, identity: FinalizerIdentity) -> frozenset[str]:
    """The names of the other products that have an API group in this cluster."""
    groups = (each for each in add_on_groups(snapshot) if not within(each, "k8s.io"))
    ours = identity.firm_stems | identity.loose_stems
    return frozenset().union(*map(product_of, groups)) - ours
