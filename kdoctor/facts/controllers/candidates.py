"""The workloads that may be a finalizer's controller, and how good the case for each is."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Literal, NamedTuple

from kdoctor.facts.controllers.evidence import Evidence
from kdoctor.facts.controllers.identity import FinalizerIdentity, Rivals
from kdoctor.facts.objects.catalogue import known_on
from kdoctor.facts.objects.names import POD_SUFFIX
from kdoctor.facts.workloads import grants
from kdoctor.facts.workloads.workloads import Workload
from kdoctor.model.rules import KnownFinalizer
from kdoctor.model.snapshot import Snapshot

Standing = Literal[
    "likely",
    "likely-in-reach",  # only its rights speak for it, so it counts only where they hold
    "named-only",  # likely only while a namespace is being emptied of its RoleBindings
    "doubtful",  # too weak a case for `running`, too strong for `gone`
]


class _Rule(NamedTuple):
    standing: Standing | None  # None: it is not the controller
    when: Callable[[Evidence], object]
    reason: str = "{e.right}"


# A workload is judged by one of these tables, and there by the first rule that holds.
_NAMED_FOR_A_RIVAL = (
    _Rule(
        "doubtful",
        lambda e: e.on_group and not e.serves_only_the_rival,
        "it has the rights, though it is named for {e.rival.finalizer}",
    ),
)
_WITH_RIGHTS_BY_NAME = (
    _Rule(None, lambda e: e.only_delegates),
    _Rule(
        "doubtful",
        lambda e: e.is_another_component and e.shares_only_the_maker and not e.updates_the_status,
        "{e.right}, though it seems to be the server of another product",
    ),
    _Rule("likely", lambda e: e.firm_tie or not e.on_own_type),
    _Rule("doubtful", lambda e: all(each.is_for_people for each in e.by_name)),
    _Rule(
        "doubtful",
        lambda e: e.is_another_product and e.may_embed_the_controller,
        "{e.right}, though it belongs to another product",
    ),
    _Rule(None, lambda e: e.is_another_product),
    _Rule("likely", lambda e: e.is_loosely_named),
    _Rule("likely-in-reach", lambda _: True),
)
# A wildcard, or rights on a kind that many may update, needs a name to go with it.
_WITH_BROAD_RIGHTS = (
    _Rule(None, lambda e: e.workload.batch or e.is_run_by_the_type),  # both bear the product's name
    _Rule("likely", lambda e: e.firm_tie, "{e.firm_tie}, and {e.right}"),
    _Rule(
        "likely", lambda e: e.loose_tie and not e.is_another_product, "{e.loose_tie}, and {e.right}"
    ),
    _Rule("doubtful", lambda e: e.on_own_type and e.loose_tie, "{e.loose_tie}, and {e.right}"),
    _Rule("doubtful", lambda e: not e.on_own_type and e.extends_the_type),
)
_WITHOUT_RIGHTS = (
    _Rule(None, lambda e: e.workload.batch),
    _Rule(None, lambda e: e.controls_other_types and not e.is_the_field_manager),
    _Rule(
        "named-only",
        lambda e: e.passes_by_name,
        "{e.firm_tie}, though no role lets it update the object",
    ),
    _Rule(None, lambda e: not e.on_group or e.ancestors),
    _Rule("doubtful", lambda e: e.firm_tie or not e.is_another_product),
)


def _rules_for(e: Evidence) -> Sequence[_Rule]:
    if e.is_the_makers_other_product:
        return ()
    if e.rival:
        return _NAMED_FOR_A_RIVAL
    if e.by_name:
        return _WITH_RIGHTS_BY_NAME
    return _WITH_BROAD_RIGHTS if e.on_type else _WITHOUT_RIGHTS


def _rank(e: Evidence) -> tuple[int, ...]:
    """Among likely workloads, such as the parts of one product, the first difference decides."""
    return (
        e.is_catalogued,
        bool(e.firm_tie),
        e.updates_the_object,
        not e.is_another_component,
        e.added_it,
        bool(e.on_group),
        e.shared_words,
        e.is_called_a_controller,
        not e.borrows_its_account,
    )


@dataclass(frozen=True)
class Candidate:
    workload: Workload
    standing: Standing
    reason: str
    rank: tuple[int, ...] = ()
    only_in: frozenset[str] = frozenset()  # the namespaces of its rights, unless it has them in all

    def reaches(self, namespace: str | None) -> bool:
        return not self.only_in or namespace in self.only_in

    def is_likely_in(self, namespace: str | None) -> bool:
        if self.standing == "likely-in-reach":
            return self.reaches(namespace)
        return self.standing == "likely"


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


def candidates(
    snapshot: Snapshot, identity: FinalizerIdentity, rivals: Rivals, index: WorkloadIndex
) -> list[Candidate]:
    """Each has rights that bear on the finalizer, or a firm tie by name, as the index assumes."""
    known = known_on(snapshot, identity.resource, identity.finalizer)
    found = (
        _judged(Evidence(snapshot, identity, rivals, workload))
        for workload in index.near(identity, known.runs_as if known else ())
        if not workload.is_kdoctor and not is_sibling(known, workload.ref.name)
    )
    return [candidate for candidate in found if candidate]


def _judged(e: Evidence) -> Candidate | None:
    rule = next((each for each in _rules_for(e) if each.when(e)), None)
    if rule is None or rule.standing is None:
        return None
    reason = rule.reason.format(e=e)
    if rule.standing in ("named-only", "doubtful"):
        return Candidate(e.workload, rule.standing, reason)
    homes = [each.namespace for each in e.by_name or e.on_type]
    only_in = frozenset(filter(None, homes)) if all(homes) else frozenset()
    return Candidate(e.workload, rule.standing, reason, _rank(e), only_in)


def is_sibling(known: KnownFinalizer | None, name: str) -> bool:
    """A part of the same product that has the controller's rights, but not its job."""
    names = name, re.sub(rf"{POD_SUFFIX}(_.*)?$", "", name)  # a pod's, or a Lease holder's
    return any(
        fnmatchcase(each, glob) for glob in (known.siblings if known else ()) for each in names
    )
