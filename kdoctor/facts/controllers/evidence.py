"""What speaks for and against one workload as the controller of one finalizer."""

from collections.abc import Iterable
from fnmatch import fnmatchcase
from functools import cached_property

from kdoctor.facts.controllers.identity import (
    FinalizerIdentity,
    Rivals,
    add_on_groups,
    names,
    other_products,
)
from kdoctor.facts.installations.helm.releases import RELEASE_NAME
from kdoctor.facts.objects.catalogue import known_on
from kdoctor.facts.objects.names import phrases, product_of, whole
from kdoctor.facts.workloads import grants
from kdoctor.facts.workloads.workloads import Workload, custom_ancestors, pod_sets
from kdoctor.model.refs import Resource
from kdoctor.model.snapshot import Snapshot, derived
from kdoctor.resources.crds import crds_by_name
from kdoctor.resources.rbac import RBAC_GROUP

_CONTROLLER_WORDS = frozenset(["operator", "controller", "manager", "provider"])
# Parts of a product that often share its controller's rights.
_NON_CONTROLLER_COMPONENTS = frozenset(
    ["webhook", "admission", "metric", "exporter", "ui", "dashboard", "server", "apiserver"]
)
_PART_OF = "app.kubernetes.io/part-of"
_ROLE_BINDINGS = Resource(RBAC_GROUP, "rolebindings", "RoleBinding", True, ("v1",))


@derived
def _by_own_account(snapshot: Snapshot) -> dict[tuple[str | None, str], Workload]:
    """The workloads that are named like their service account."""
    return {(e.ref.namespace, e.account): e for e in pod_sets(snapshot) if e.ref.name == e.account}


class Evidence:
    """Only facts: `candidates.py` judges them. The properties cost a read, or are seldom needed."""

    def __init__(
        self, snapshot: Snapshot, identity: FinalizerIdentity, rivals: Rivals, workload: Workload
    ) -> None:
        self._snapshot, self._identity, self.workload = snapshot, identity, workload
        self._resource, self.on_own_type = identity.resource, identity.on_own_type

        self._all = grants.of_account(snapshot, workload.ref.namespace, workload.account)
        self.on_group = [each for each in self._all if identity.is_named_in(each)]
        self.on_type = [each for each in self._all if each.allows(self._resource)]
        self.by_name = [e for e in self.on_group if e in self.on_type or not self.on_own_type]
        self.updates_the_object = any(each.allows(self._resource, "") for each in self.on_type)
        self.updates_the_status = any(
            each.allows(self._resource, "status") for each in self.by_name
        )

        known = known_on(snapshot, self._resource, identity.finalizer)
        self._runs_as = known.runs_as if known and not workload.batch else ()
        self.is_catalogued = any(fnmatchcase(workload.ref.name, glob) for glob in self._runs_as)
        # A field manager is a program's name, which some follow with a slash and a purpose.
        programs = {whole(each.partition("/")[0]) for each in identity.managers}
        self.is_the_field_manager = bool(workload.own_names & programs)
        self.added_it = self.is_the_field_manager or workload.ref.name in identity.added_by
        self.shared_words = len(workload.own_names & identity.words - _CONTROLLER_WORDS)
        self.is_called_a_controller = bool(workload.own_names & _CONTROLLER_WORDS)
        components = _NON_CONTROLLER_COMPONENTS - identity.words
        self.is_another_component = bool(phrases(workload.ref.name) & components)
        self.is_loosely_named = self._named_like(identity.loose_stems)
        self.is_another_product = self._named_like(other_products(snapshot, identity))
        self.rival = None if self.is_catalogued else next(filter(self._is_named_for, rivals), None)

    @property
    def right(self) -> str:
        """A clause about the rule that gives it the most telling of its rights."""
        if self.by_name:
            of_domain = f"the types in {self._identity.domain}"
            what = self._resource.name if self.on_own_type else of_domain
            return f"{self.by_name[0].role} lets it update {what}"
        if self.on_type:
            return f"{self.on_type[0].role} lets it update the object"
        return f"{self.on_group[0].role} covers its API group"

    @cached_property
    def firm_tie(self) -> str:
        identity = self._identity
        if self.is_catalogued:
            return "the catalogue names it as the controller"
        if self._named_like(identity.manager_stems):
            return f"it is named like the field manager {', '.join(identity.managers)}"
        if self._named_like(identity.firm_stems):
            return "it is named like the finalizer or its API group"
        if not (self.on_type or self.on_group):
            return ""
        if phrases(self.workload.ref.namespace or "") & identity.firm_stems:
            return "its namespace is named like the finalizer or its API group"
        return "it came with the CRD" if self._came_with_the_crd else ""

    @property
    def _came_with_the_crd(self) -> bool:
        crd = crds_by_name(self._snapshot).get(self._resource.name)
        release = crd and self.on_own_type and crd.metadata.annotations.get(RELEASE_NAME)
        return bool(release) and release == self.workload.release

    @property
    def borrows_its_account(self) -> bool:
        """The account is named for another workload, which runs another program under it."""
        own = self.workload
        holder = _by_own_account(self._snapshot).get((own.ref.namespace, own.account))
        return holder is not None and set(holder.images).isdisjoint(own.images)

    @cached_property
    def loose_tie(self) -> str:
        if self.is_loosely_named:
            return "it is named like the finalizer or its kind"
        group = None if self.is_another_product else self._group_of(self._identity)
        return f"it manages {group}" if group else ""

    @property
    def passes_by_name(self) -> bool:
        """The product's own server and its operands bear the product's name too."""
        if not self.firm_tie or self.ancestors or self.is_another_component:
            return False
        if self._runs_as:
            return self.is_catalogued
        return self.is_the_field_manager or self.is_called_a_controller

    @cached_property
    def ancestors(self) -> set[tuple[str, str]]:
        return custom_ancestors(self._snapshot, self.workload)

    @property
    def is_run_by_the_type(self) -> bool:
        return (self._resource.group, self._resource.kind) in self.ancestors

    @property
    def controls_other_types(self) -> bool:
        add_ons = add_on_groups(self._snapshot)
        return any(e.is_a_controllers and add_ons & {*e.rule.api_groups} for e in self._all)

    @property
    def extends_the_type(self) -> bool:
        """It has rights by name on a custom type, and is no known product, nor the type's own."""
        group = self._resource.group
        is_known = self._named_like(product_of(group)) or self.is_another_product
        by_name = any(group in each.rule.api_groups for each in self.on_type)
        return by_name and not (self._resource.built_in or is_known)

    @property
    def may_embed_the_controller(self) -> bool:
        """A product that merely uses a type neither writes its status nor has its whole group."""
        resource, writers = self._resource, self._identity.manager_stems
        if any(name in stem for stem in writers for name in product_of(resource.group)):
            return False  # the product's own program added the finalizer
        group = (e for e in self._snapshot.discovery.resources if e.group == resource.group)
        return self.updates_the_status or all(
            any(grant.allows(each) for grant in self.on_group) for each in group
        )

    @cached_property
    def shares_only_the_maker(self) -> bool:
        """Nothing but its image's organisation ties it, and the controller goes by another name."""
        identity, workload = self._identity, self.workload
        labels = (workload.account, workload.ref.namespace, workload.labels.get(_PART_OF))
        words = workload.own_names.union(*(phrases(each or "") for each in labels))
        if self.is_catalogued or self.added_it or self._came_with_the_crd:
            return False
        has_own_name = self._runs_as or identity.firm_stems - identity.maker_stems
        is_tied = words & (identity.firm_stems | identity.loose_stems)
        return bool(self.on_own_type and has_own_name and not is_tied)

    @property
    def is_the_makers_other_product(self) -> bool:
        """Products may share an API group. Its roles list its types, and this is not among them."""
        is_by_image = self._named_like(self._identity.maker_stems)
        return bool(
            self.on_group and not self.by_name and is_by_image and self.shares_only_the_maker
        )

    @cached_property
    def only_delegates(self) -> bool:
        """RBAC lets an operator grant only rights that it holds, so it holds those of its operands.

        The finalizer names another operator, and the rights come in a role apart from its own.
        """
        other = self._identity.operator_name
        if not (other and self.by_name) or self.is_catalogued or self.added_it:
            return False
        roles = {each.role for each in self.by_name}
        has_own_role = any(e.is_a_controllers and e.role not in roles for e in self.on_group)
        is_for_another = not any(whole(self.workload.account) in phrases(each) for each in roles)
        may_bind = any(each.allows(_ROLE_BINDINGS, "") for each in self._all)
        return has_own_role and is_for_another and may_bind and other not in self.workload.names

    @property
    def serves_only_the_rival(self) -> bool:
        """Whether more than a name says that it is the other finalizer's controller."""
        if self.rival is None:
            return False
        has_own_group = self._group_of(self.rival) not in (None, self._resource.group)
        return has_own_group or bool(self._identity.added_by and self.rival.added_by)

    def _is_named_for(self, rival: FinalizerIdentity) -> bool:
        """By the words that tell two finalizers apart."""
        ours, theirs = (each.domain_stems | each.manager_stems for each in (self._identity, rival))
        return self._named_like(theirs - ours) and not self._named_like(ours - theirs)

    def _group_of(self, identity: FinalizerIdentity) -> str | None:
        """An API group in a finalizer's domain that the workload may update."""
        groups = (group for grant in self._all for group in grant.rule.api_groups)
        return next((group for group in groups if names(identity.domain, group)), None)

    def _named_like(self, stems: Iterable[str]) -> bool:
        return not self.workload.names.isdisjoint(stems)
