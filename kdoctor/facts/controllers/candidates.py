"""The workloads that may be a finalizer's controller, and how good the case for each is."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property

from kdoctor.facts.controllers.identity import (
    FinalizerIdentity,
    add_on_groups,
    names,
    other_products,
)
from kdoctor.facts.installations.helm import RELEASE_NAME
from kdoctor.facts.objects.catalogue import known_on
from kdoctor.facts.objects.names import POD_SUFFIX, phrases, product_of, whole
from kdoctor.facts.workloads import grants
from kdoctor.facts.workloads.workloads import Workload, custom_ancestors
from kdoctor.model.rules import KnownFinalizer
from kdoctor.model.snapshot import Snapshot
from kdoctor.resources.crds import crds_by_name


class WorkloadIndex:
    def __init__(self, snapshot: Snapshot, workloads: Sequence[Workload]) -> None:
        self._workloads = workloads
        self._by_word: dict[str, list[int]] = defaultdict(list)
        self._by_group: dict[str, list[int]] = defaultdict(list)
        for place, each in enumerate(workloads):
            rights = grants.of_account(snapshot, each.ref.namespace, each.account)
            for group in {group for grant in rights for group in grant.rule.api_groups}:
                self._by_group[group].append(place)
            for word in each.names:
                self._by_word[word].append(place)

    def near(self, identity: FinalizerIdentity, globs: Sequence[str]) -> list[Workload]:
        """Those with rights on its group or its object's, a name of its product, or of `globs`."""
        places = {place for stem in identity.firm_stems for place in self._by_word.get(stem, ())}
        for group, holders in self._by_group.items():
            if group in ("*", identity.resource.group) or identity.is_about(group):
                places.update(holders)
        for glob in globs:
            named = enumerate(each.ref.name for each in self._workloads)
            places.update(place for place, name in named if fnmatchcase(name, glob))
        return [self._workloads[place] for place in sorted(places)]


_CONTROLLER_WORDS = frozenset(["operator", "controller", "manager", "provider"])
# Parts of a product that often share its controller's rights.
_NON_CONTROLLER_COMPONENTS = frozenset(
    ["webhook", "admission", "metric", "exporter", "ui", "dashboard", "server", "apiserver"]
)
_NAMED_BY_CATALOGUE = 100


@dataclass(frozen=True)
class Candidate:
    workload: Workload
    reason: str
    score: int | None = None  # None: too weak a case for `running`, too strong for `gone`
    only_in: frozenset[str] = frozenset()  # the namespaces of its rights, unless it has them in all
    tied: bool = True  # more than its rights speaks for it
    lacks_rights: bool = False

    def reaches(self, namespace: str | None) -> bool:
        return not self.only_in or namespace in self.only_in


def candidates(
    snapshot: Snapshot,
    identity: FinalizerIdentity,
    rivals: tuple[FinalizerIdentity, ...],
    roster: WorkloadIndex,
) -> list[Candidate]:
    """Each has rights that bear on the finalizer, or a firm tie by name, as the index assumes."""
    known = known_on(snapshot, identity.resource, identity.finalizer)
    found = (
        _Evidence(snapshot, identity, known, workload).candidate(rivals)
        for workload in roster.near(identity, known.runs_as if known else ())
        if not workload.is_kdoctor and not is_sibling(known, workload.ref.name)
    )
    return [candidate for candidate in found if candidate]


def is_sibling(known: KnownFinalizer | None, name: str) -> bool:
    """A part of the same product that has the controller's rights, but not its job."""
    names = name, re.sub(rf"{POD_SUFFIX}(_.*)?$", "", name)  # a pod's, or a Lease holder's
    return any(
        fnmatchcase(each, glob) for glob in (known.siblings if known else ()) for each in names
    )


def speaks_for(grant: grants.Grant, identity: FinalizerIdentity) -> bool:
    """Whether a rule names the finalizer's own API group."""
    return any(map(identity.is_about, grant.rule.api_groups))


@dataclass
class _Evidence:
    """What speaks for one workload as the controller of one finalizer."""

    snapshot: Snapshot
    identity: FinalizerIdentity
    known: KnownFinalizer | None
    workload: Workload

    def __post_init__(self) -> None:
        identity, resource = self.identity, self.identity.resource
        self.rights = grants.of_account(
            self.snapshot, self.workload.ref.namespace, self.workload.account
        )
        self.on_group = [grant for grant in self.rights if speaks_for(grant, identity)]
        self.on_type = [grant for grant in self.rights if grant.allows(resource)]

    def candidate(self, rivals: tuple[FinalizerIdentity, ...]) -> Candidate | None:
        if not self._is_catalogued and (rival := next(filter(self._is_named_for, rivals), None)):
            if self.on_group and not self._works_apart(rival):
                return self._doubt(f"it has the rights, though it is named for {rival.finalizer}")
            return None
        by_name = [g for g in self.on_group if g in self.on_type or not self.identity.on_own_type]
        if by_name:
            return self._with_named_rights(by_name)
        return self._with_broad_rights() if self.on_type else self._without_rights()

    def _with_named_rights(self, rights: list[grants.Grant]) -> Candidate | None:
        identity, role = self.identity, rights[0].role
        what = identity.resource.name if identity.on_own_type else f"the types in {identity.domain}"
        reason = f"{role} lets it update {what}"
        if self._firm_tie or not identity.on_own_type:
            return self._likely(reason, rights)
        if all(grant.is_for_people for grant in rights):
            return self._doubt(reason)
        if self._is_another_product:
            reason += ", though it belongs to another product"
            return self._doubt(reason) if self._may_embed_the_controller(rights) else None
        return self._likely(reason, rights, tied=self._named_like(identity.loose_stems))

    def _with_broad_rights(self) -> Candidate | None:
        """A wildcard, or rights on a kind that many may update, needs a name to go with it."""
        resource = self.identity.resource
        if self.workload.batch or (resource.group, resource.kind) in self._ancestors:
            return None  # a hook, or what the object itself runs: both bear the product's name
        may_update = f"{self.on_type[0].role} lets it update the object"
        if tie := self._firm_tie or (not self._is_another_product and self._loose_tie):
            return self._likely(f"{tie}, and {may_update}", self.on_type)
        if self.identity.on_own_type:
            return self._doubt(f"{self._loose_tie}, and {may_update}") if self._loose_tie else None
        by_name = any(resource.group in grant.rule.api_groups for grant in self.on_type)
        is_host = self._named_like(product_of(resource.group)) or self._is_another_product
        return self._doubt(may_update) if by_name and not (resource.built_in or is_host) else None

    def _without_rights(self) -> Candidate | None:
        if self.workload.batch:
            return None
        # Its role works, and makes it the controller of other custom types.
        add_ons = add_on_groups(self.snapshot)
        has_another_job = any(
            g.is_a_controllers and add_ons & {*g.rule.api_groups} for g in self.rights
        )
        if has_another_job and not self._is_the_field_manager:
            return None
        if self._passes_for_the_controller:
            reason = f"{self._firm_tie}, though no role lets it update the object"
            return Candidate(self.workload, reason, lacks_rights=True)
        if (
            self.on_group
            and not self._ancestors
            and (self._firm_tie or not self._is_another_product)
        ):
            return self._doubt(f"{self.on_group[0].role} covers its API group")
        return None

    def _may_embed_the_controller(self, rights: list[grants.Grant]) -> bool:
        """A product that merely uses a type neither writes its status nor has its whole group."""
        resource = self.identity.resource
        product = product_of(resource.group)
        if any(name in stem for stem in self.identity.manager_stems for name in product):
            return False  # the product's own program added the finalizer
        group = (each for each in self.snapshot.discovery.resources if each.group == resource.group)
        return any(grant.allows(resource, "status") for grant in rights) or all(
            any(grant.allows(each) for grant in self.on_group) for each in group
        )

    def _doubt(self, reason: str) -> Candidate:
        return Candidate(self.workload, reason)

    def _likely(self, reason: str, rights: list[grants.Grant], tied: bool = True) -> Candidate:
        """The score only ranks workloads that all have the rights, such as a product's parts."""
        identity, own = self.identity, self.workload.own_names
        score = (
            _NAMED_BY_CATALOGUE * self._is_catalogued
            + 4 * bool(self._firm_tie)
            + 4 * any(grant.allows(identity.resource, "") for grant in self.on_type)
            + 3 * (self._is_the_field_manager or self.workload.ref.name in identity.added_by)
            + 2 * bool(self.on_group)
            + 2 * len(own & identity.words - _CONTROLLER_WORDS)
            + 1 * (not own.isdisjoint(_CONTROLLER_WORDS))
            - 4 * self._is_sidekick
        )
        homes = [grant.namespace for grant in rights]
        only_in = frozenset(filter(None, homes)) if all(homes) else frozenset()
        return Candidate(self.workload, reason, score, only_in, tied)

    @cached_property
    def _firm_tie(self) -> str:
        identity = self.identity
        if self._is_catalogued:
            return "the catalogue names it as the controller"
        if self._named_like(identity.manager_stems):
            return f"it is named like the field manager {', '.join(identity.managers)}"
        if self._named_like(identity.firm_stems):
            return "it is named like the finalizer or its API group"
        if not (self.on_type or self.on_group):
            return ""
        if not phrases(self.workload.ref.namespace or "").isdisjoint(identity.firm_stems):
            return "its namespace is named like the finalizer or its API group"
        crd = crds_by_name(self.snapshot).get(identity.resource.name)
        release = crd and identity.on_own_type and crd.metadata.annotations.get(RELEASE_NAME)
        return "it came with the CRD" if release and release == self.workload.release else ""

    @cached_property
    def _loose_tie(self) -> str:
        if self._named_like(self.identity.loose_stems):
            return "it is named like the finalizer or its kind"
        group = None if self._is_another_product else self._group_of(self.identity)
        return f"it manages {group}" if group else ""

    @property
    def _passes_for_the_controller(self) -> bool:
        """By its name alone. The product's own server and its operands bear that name too."""
        if not self._firm_tie or self._ancestors or self._is_sidekick:
            return False
        if self.known and self.known.runs_as:
            return self._is_catalogued
        return self._is_the_field_manager or bool(self.workload.own_names & _CONTROLLER_WORDS)

    @property
    def _is_the_field_manager(self) -> bool:
        """A field manager is a program's name, which some follow with a slash and a purpose."""
        programs = (whole(each.partition("/")[0]) for each in self.identity.managers)
        return not self.workload.own_names.isdisjoint(programs)

    @cached_property
    def _is_catalogued(self) -> bool:
        runs_as = self.known.runs_as if self.known and not self.workload.batch else ()
        return any(fnmatchcase(self.workload.ref.name, glob) for glob in runs_as)

    @property
    def _is_sidekick(self) -> bool:
        return not phrases(self.workload.ref.name).isdisjoint(
            _NON_CONTROLLER_COMPONENTS - self.identity.words
        )

    @cached_property
    def _is_another_product(self) -> bool:
        return self._named_like(other_products(self.snapshot, self.identity))

    @cached_property
    def _ancestors(self) -> set[tuple[str, str]]:
        return custom_ancestors(self.snapshot, self.workload)

    def _is_named_for(self, rival: FinalizerIdentity) -> bool:
        """By the words that tell two finalizers apart."""
        ours, theirs = (each.domain_stems | each.manager_stems for each in (self.identity, rival))
        return self._named_like(theirs - ours) and not self._named_like(ours - theirs)

    def _works_apart(self, rival: FinalizerIdentity) -> bool:
        """Whether more than a name says that it is the other finalizer's controller only."""
        two_writers = self.identity.added_by and rival.added_by
        return bool(
            two_writers or self._group_of(rival) not in (None, self.identity.resource.group)
        )

    def _group_of(self, identity: FinalizerIdentity) -> str | None:
        """An API group in a finalizer's domain that the workload may update."""
        groups = (group for grant in self.rights for group in grant.rule.api_groups)
        return next((group for group in groups if names(identity.domain, group)), None)

    def _named_like(self, stems: Iterable[str]) -> bool:
        return not self.workload.names.isdisjoint(stems)
