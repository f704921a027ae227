"""Workloads by their names and their rights, so that a finalizer is compared with only a few."""

from collections import defaultdict
from collections.abc import Sequence
from fnmatch import fnmatchcase

from kdoctor.facts.controllers.identity import FinalizerIdentity
from kdoctor.facts.workloads import grants
from kdoctor.facts.workloads.workloads import Workload
from kdoctor.model.snapshot import Snapshot


class Roster:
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
