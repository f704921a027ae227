"""Where the scheduler could put the pods of some cordoned nodes, by its hard rules.

The API has no dry run for that. Each rule narrows the nodes, and the one that leaves none is the
cause. Preemption and limits on attached volumes are left out.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Literal

from msgspec.json import encode

from kdoctor.checks.upgrade.returning.successors import next_spec, volumes_by_claim
from kdoctor.facts.workloads.drained import nodes_by_name, placed_pods, pods_matching, workload_ref
from kdoctor.facts.workloads.scheduling import (
    amount_of,
    barriers,
    request_of,
    shown_amount,
    unmatched,
)
from kdoctor.model.grouping import grouped
from kdoctor.model.shapes import LabelSelector
from kdoctor.model.snapshot import Snapshot, derived
from kdoctor.model.words import some
from kdoctor.resources.drains import DrainPod, DrainSpec, Neighbours, Spread
from kdoctor.resources.namespaces import NAMESPACES
from kdoctor.resources.placement import OF_KUBERNETES, Terms
from kdoctor.resources.pods import Pod, claims_in
from kdoctor.resources.scheduling import NodeState

_HOST_PORT = "the host port "
# A node has these only while it is unwell, or on its way out.
_PASSING_TAINTS = (OF_KUBERNETES, "ToBeDeletedByClusterAutoscaler", "karpenter.sh/disrupt")
_NAMES_A_NODE = ("kubernetes.io/hostname", "metadata.name")

Demands = dict[str, float]
Lack = Literal[
    "nowhere",  # not even its own node would take it
    "pinned",  # to that very node, by its volume
    "named",  # likewise, by its template
    "alone",  # the cluster has no other node. From here on, one more node like its own would do.
    "rules",
    "room",
]
_Rule = tuple[str, str, set[str | None]]  # what it says, a label of nodes, and the values shut out


@dataclass(frozen=True)
class Obstacle:
    lack: Lack
    says: str


@dataclass(frozen=True)
class _Suitable:
    """The nodes that are left after each of the rules that no other pod has a part in."""

    chosen: list[NodeState]
    reached: list[NodeState]
    tolerated: list[NodeState]
    domains: dict[object, tuple[dict[str, str], Counter[str]]] = field(default_factory=dict)


@dataclass
class Drain:
    """`leaving` are the uids of all pods that go."""

    snapshot: Snapshot
    cordoned: Collection[str]
    leaving: Collection[str | None]
    _moved: dict[str | None, str] = field(default_factory=dict)
    _taken: dict[str, Counter[str]] = field(default_factory=dict)

    def place(self, pod: DrainPod) -> Obstacle | None:
        """Gives its replacement a node, or says why there is none."""
        spec = next_spec(self.snapshot, pod)
        reach = _reach(self.snapshot, pod, spec)
        suitable = _suitable(self.snapshot, spec, tuple(reach.values()))
        rules = [*self._near(pod, spec), *self._apart(pod, spec), *self._shunned(pod)]
        rules += self._spread(pod, spec, suitable)
        demands, passed = demands_of(self.snapshot, spec), -1
        for node in (each for each in suitable.tolerated if each.name not in self.cordoned):
            labels = node.metadata.labels
            broken = (n for n, (_, key, shut) in enumerate(rules) if labels.get(key) in shut)
            passed = max(passed, here := next(broken, len(rules)))
            if here == len(rules) and not self._short(node, demands):
                self._moved[pod.metadata.uid] = node.name
                self._taken.setdefault(node.name, Counter()).update(demands)
                return None
        if passed < 0:
            return self._unsuited(pod, spec, reach, suitable)
        if passed < len(rules):
            return Obstacle("rules", rules[passed][0])
        others = self._others(suitable.tolerated)
        short = Counter(name for each in others for name in self._short(each, demands))
        name = short.most_common(1)[0][0]
        if name.startswith(_HOST_PORT):
            return Obstacle("rules", f"{name} is taken on every other node that suits it")
        wanted = "one more pod" if name == "pods" else _shown(spec, name)
        return Obstacle("room", f"no other node that suits it has room for {wanted}")

    def _short(self, node: NodeState, demands: Demands) -> list[str]:
        room, taken = _room(self.snapshot)[node.name], self._taken.get(node.name) or Counter()
        return [
            name
            for name, amount in demands.items()
            if amount + taken.get(name, 0) > room.get(name, _capacity(node, name)) + 1e-6
        ]

    def _hosts(self, pod: DrainPod, term: Neighbours, selector: LabelSelector) -> Counter[str]:
        """How many of the pods that it selects each node will have."""
        homes = _homes(self.snapshot, term, pod)
        others = (e for home in homes for e in pods_matching(self.snapshot, home, selector))
        return self._nodes_of(others)

    def _nodes_of(self, pods: Iterable[Pod]) -> Counter[str]:
        return Counter(
            self._moved.get(meta.uid, "") if meta.uid in self.leaving else each.spec.node_name
            for each in pods
            if not ((meta := each.metadata).deletion_timestamp or each.finished)
        )

    def _occupied(self, pod: DrainPod, term: Neighbours) -> set[str | None]:
        selector = term.label_selector
        return self._values(term, self._hosts(pod, term, selector) if selector else ())

    def _values(self, term: Neighbours, names: Iterable[str]) -> set[str | None]:
        hosts = map(nodes_by_name(self.snapshot).get, names)
        return {each.metadata.labels.get(term.topology_key) for each in hosts if each} - {None}

    def _apart(self, pod: DrainPod, spec: DrainSpec) -> Iterator[_Rule]:
        for term in spec.affinity.pod_anti_affinity.required:
            says = f"its anti-affinity leaves no {term.topology_key} free"
            yield says, term.topology_key, self._occupied(pod, term)

    def _shunned(self, pod: DrainPod) -> Iterator[_Rule]:
        for term, others in _shunning(self.snapshot).get(pod.metadata.uid, ()):
            owner, key = workload_ref(self.snapshot, others[0]), term.topology_key
            says = f"the anti-affinity of {owner} leaves no {key} free"
            yield says, key, self._values(term, self._nodes_of(others))

    def _near(self, pod: DrainPod, spec: DrainSpec) -> Iterator[_Rule]:
        """The first of a group that only wants its own kind may go anywhere."""
        for term in spec.affinity.pod_affinity.required:
            occupied, key = self._occupied(pod, term), term.topology_key
            is_own = term.label_selector and term.label_selector.matches(pod.metadata.labels)
            if occupied or not is_own:
                every = {e.metadata.labels.get(key) for e in nodes_by_name(self.snapshot).values()}
                yield f"its pod affinity finds no partner in another {key}", key, every - occupied

    def _spread(self, pod: DrainPod, spec: DrainSpec, suitable: _Suitable) -> Iterator[_Rule]:
        for rule in spec.topology_spread_constraints:
            if rule.when_unsatisfiable == "DoNotSchedule" and rule.label_selector:
                says = f"its spread over {rule.topology_key} allows a skew of {rule.max_skew}"
                if rule.node_taints_policy != "Honor":
                    says += ", and the cordoned node still counts"
                shut = self._too_full(pod, spec, rule, rule.label_selector, suitable)
                yield says, rule.topology_key, {None, *shut}

    def _too_full(
        self, pod: DrainPod, spec: DrainSpec, rule: Spread, of: LabelSelector, nodes: _Suitable
    ) -> list[str]:
        labels = pod.metadata.labels
        alike = {name: labels[name] for name in rule.match_label_keys if name in labels}
        selector = LabelSelector(of.match_labels | alike, of.match_expressions)
        domains, sizes = _domains(self.snapshot, spec, rule, nodes)
        closed = domains.keys() & self.cordoned if rule.node_taints_policy == "Honor" else set()
        emptied = Counter(domains[name] for name in closed)
        number = len(sizes) - sum(sizes[domain] == gone for domain, gone in emptied.items())
        tally: Counter[str] = Counter()
        for name, pods in self._hosts(pod, rule, selector).items():
            if name in domains and name not in closed:
                tally[domains[name]] += pods
        least = min(tally.values()) if len(tally) == number >= rule.min_domains else 0
        most = least + rule.max_skew - selector.matches(labels)
        return [domain for domain, pods in tally.items() if pods > most]

    def _unsuited(
        self, pod: DrainPod, spec: DrainSpec, reach: dict[str, Terms], nodes: _Suitable
    ) -> Obstacle:
        every = list(nodes_by_name(self.snapshot).values())
        if not nodes.chosen:
            return Obstacle("nowhere", unmatched(spec, every))
        for claim, terms in reach.items():
            if not self._others([each for each in nodes.chosen if terms.allows(each)]):
                says = f"the volume of its claim {claim} needs a node with {terms}"
                lack: Lack = "pinned" if names_a_node(terms) else "rules"
                return Obstacle(lack if nodes.reached else "nowhere", says)
        lasting = [
            [e for e in barriers(spec, node) if not e.key.startswith(_PASSING_TAINTS)]
            for node in nodes.reached
        ]
        if lasting and all(lasting):
            says = f"it does not tolerate the taint {lasting[0][0]}, even on its own node"
            return Obstacle("nowhere", says)
        if is_named(spec) and not self._others(nodes.chosen):
            return Obstacle("named", "its nodeSelector or node affinity names that node")
        if not self._others(every):
            return Obstacle("alone", "the cluster has no other node")
        if not (others := self._others(nodes.reached)):
            return Obstacle("rules", "no other node matches its nodeSelector and node affinity")
        taints = dict.fromkeys(taint for each in others for taint in barriers(spec, each))
        says = f"the other nodes that suit it have the taint {some(taints)}"
        is_general = len(nodes.reached) == len(every)
        return Obstacle("alone" if is_general else "rules", says)

    def _others(self, nodes: list[NodeState]) -> list[NodeState]:
        return [each for each in nodes if each.name not in self.cordoned]


def _homes(snapshot: Snapshot, term: Neighbours, pod: DrainPod) -> Iterable[str | None]:
    """The namespaces in which a term of this pod looks for other pods."""
    if (selector := term.namespace_selector) is None:
        return term.namespaces or (pod.metadata.namespace,)
    selected = (e.name for e in snapshot.objects(NAMESPACES) if selector.matches(e.metadata.labels))
    return {*term.namespaces, *selected}


@derived
def _shunning(snapshot: Snapshot) -> dict[str | None, list[tuple[Neighbours, list[DrainPod]]]]:
    """By a pod's uid, the pods that want it away. The scheduler heeds their terms too."""
    placed = placed_pods(snapshot)
    terms = ((term, e) for e in placed for term in e.spec.affinity.pod_anti_affinity.required)
    found: dict[str | None, list[tuple[Neighbours, list[DrainPod]]]] = {}
    for alike in grouped(terms, lambda e: (encode(e[0]), e[1].metadata.namespace)).values():
        term, pods = alike[0][0], [pod for _, pod in alike]
        homes, selector = _homes(snapshot, term, pods[0]), term.label_selector
        for each in (e for h in homes if selector for e in pods_matching(snapshot, h, selector)):
            found.setdefault(each.metadata.uid, []).append((term, pods))
    return found


def _domains(
    snapshot: Snapshot, spec: DrainSpec, rule: Spread, nodes: _Suitable
) -> tuple[dict[str, str], Counter[str]]:
    """The domain of each node that counts for a spread, and how many nodes each domain has."""
    key = rule.topology_key, rule.node_affinity_policy, rule.node_taints_policy
    if key not in nodes.domains:
        every = nodes_by_name(snapshot).values()
        found = {
            each.name: each.metadata.labels[rule.topology_key]
            for each in (nodes.chosen if rule.node_affinity_policy == "Honor" else every)
            if rule.topology_key in each.metadata.labels
            and not (rule.node_taints_policy == "Honor" and barriers(spec, each))
        }
        nodes.domains[key] = found, Counter(found.values())
    return nodes.domains[key]


def is_named(spec: DrainSpec) -> bool:
    """Whether it asks for nodes by name."""
    return _NAMES_A_NODE[0] in spec.node_selector or names_a_node(
        spec.affinity.node_affinity.required
    )


def names_a_node(terms: Terms) -> bool:
    """A driver of local disks has a label of its own for that, such as openebs.io/nodename."""
    rules = (e for t in terms.node_selector_terms for e in t.match_expressions + t.match_fields)
    keys = (each.key for each in rules if each.operator == "In")
    return any(key in _NAMES_A_NODE or key.endswith(("node", "nodename", "nodeid")) for key in keys)


def _shown(spec: DrainSpec, name: str) -> str:
    return f"{shown_amount(name, request_of(spec, name))} of {name}"


def _reach(snapshot: Snapshot, pod: DrainPod, spec: DrainSpec) -> dict[str, Terms]:
    """By claim, the nodes from which its volume can be used, unless that is all."""
    volumes, home = volumes_by_claim(snapshot), pod.metadata.namespace
    bound = ((name, volumes.get((home, name))) for name in claims_in(spec.volumes))
    return {name: each.nodes for name, each in bound if each and each.nodes.node_selector_terms}


def _suitable(snapshot: Snapshot, spec: DrainSpec, reach: tuple[Terms, ...]) -> _Suitable:
    """Most workloads have these rules in common."""
    key = *spec.node_selector.items(), spec.affinity.node_affinity, spec.tolerations, reach
    known = _known(snapshot)
    if key not in known:
        chosen = [each for each in _roomiest_first(snapshot) if spec.chooses(each)]
        reached = [each for each in chosen if all(terms.allows(each) for terms in reach)]
        known[key] = _Suitable(chosen, reached, [e for e in reached if not barriers(spec, e)])
    return known[key]


@derived
def _known(snapshot: Snapshot) -> dict[object, _Suitable]:
    return {}


@derived
def _roomiest_first(snapshot: Snapshot) -> list[NodeState]:
    room = _room(snapshot)
    return sorted(nodes_by_name(snapshot).values(), key=lambda e: -room[e.name].get("cpu", 1e9))


@derived
def _room(snapshot: Snapshot) -> dict[str, Demands]:
    """What is free on each node, of the resources that any of its pods uses."""
    nodes = nodes_by_name(snapshot)
    room: dict[str, Demands] = {name: {} for name in nodes}
    for pod in placed_pods(snapshot):
        if (node := nodes.get(pod.spec.node_name)) and not pod.finished:
            free = room[pod.spec.node_name]
            for name, amount in demands_of(snapshot, pod.spec).items():
                free[name] = (free[name] if name in free else _capacity(node, name)) - amount
    return room


def _capacity(node: NodeState, name: str) -> float:
    if name.startswith(_HOST_PORT):
        return 1
    has = node.status.allocatable
    return float(amount_of(has.get(name, "0"))) if has else float("inf")


def demands_of(snapshot: Snapshot, spec: DrainSpec) -> Demands:
    """Most pods have them in common with others."""
    containers = [(each.resources, each.ports, each.restart_policy) for each in spec.all_containers]
    key = encode((containers, len(spec.init_containers), spec.resources, spec.overhead))
    if key not in (known := _demands(snapshot)):
        asked = [spec.resources, *(each.resources for each in spec.all_containers)]
        names = {name for each in asked for name in (*each.requests, *each.limits, *spec.overhead)}
        amounts = {name: float(request_of(spec, name)) for name in sorted(names)}
        ports = (port for each in spec.containers for port in each.ports if port.host_port)
        amounts |= {f"{_HOST_PORT}{each.host_port}/{each.protocol}": 1 for each in ports}
        known[key] = {"pods": 1, **{name: amount for name, amount in amounts.items() if amount}}
    return known[key]


@derived
def _demands(snapshot: Snapshot) -> dict[bytes, Demands]:
    return {}
