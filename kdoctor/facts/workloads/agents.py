"""Start-up taints, and the agents that take them off a node once it is fit for pods."""

import re
from collections.abc import Iterable
from functools import cache
from importlib.resources import files

import msgspec

from kdoctor.facts.objects.names import stems_of, words_of
from kdoctor.facts.workloads import grants
from kdoctor.facts.workloads.workloads import Workload, pod_sets
from kdoctor.model.refs import Key
from kdoctor.model.shapes import Shape
from kdoctor.model.snapshot import Snapshot, derived
from kdoctor.resources.placement import OF_KUBERNETES
from kdoctor.resources.pod_sets import pod_set_queries
from kdoctor.resources.scheduling import STARTS, TOLERATIONS, Tolerations

_STARTING_UP = re.compile(
    r"(?i)(not|non|un)[-_.]?(ready|initiali[sz]ed|registered|configured|installed)|initiali[sz]ing"
    r"|start-?up|readiness|bootstrapping|wait(ing)?-for"
)
# Such a prefix says how the taint is treated, and not whose it is.
_SHARED_PREFIX = re.compile(r".*\.(kubernetes|k8s)\.io")
_ANY_AGENTS = frozenset(["agent", "taint", "daemon", "daemonset", "driver", "plugin", "required"])


class KnownTaint(Shape, frozen=True):
    """For a key that does not tell its agent's name, or whose removal needs care."""

    key: str = ""
    names: tuple[str, ...] = ()  # one of these is in the name of the agent's workload or image
    lifted_by: str = ""  # likewise, a controller that removes it once the agent is ready
    comes_back: bool = False  # it is put on running nodes whenever their agent stops
    may_run_outside: str = ""  # what to call an agent that need not be a workload of the cluster
    caution: str = ""  # before the taint is removed by hand
    source: str = ""


class _Plugins(Shape, frozen=True):
    names: tuple[str, ...]


class _Table(Shape, frozen=True):
    taints: tuple[KnownTaint, ...]
    network_plugins: tuple[_Plugins, ...]


@cache
def _table() -> _Table:
    return msgspec.json.decode(files(__package__).joinpath("agents.json").read_bytes(), type=_Table)


def known_taints() -> dict[str, KnownTaint]:
    return {each.key: each for each in _table().taints}


def known_taint(key: str) -> KnownTaint:
    return known_taints().get(key, KnownTaint())


def is_start_up_taint(key: str) -> bool:
    return bool(_STARTING_UP.search(key)) and not key.startswith(OF_KUBERNETES)


@derived
def agents_of(snapshot: Snapshot, key: str) -> list[Workload] | None:
    """The likeliest first. None if workloads cannot be read, or nothing says whose the key is."""
    if not snapshot.has(*pod_set_queries(None, STARTS).values()):
        return None
    known, words = known_taint(key), _words_in(key)
    named = [each for name in known.names for each in named_like(snapshot, [name])]
    if words and not known.names:
        named = named_like(snapshot, words)
    # A product's user interface has its name too.
    fit = [each for each in named if known.may_run_outside or _is_an_agent(snapshot, each, key)]
    if fit or known.names:
        return _ranked(fit)
    # Log collectors and the like tolerate the taints of other agents.
    tolerant = [
        each
        for each in pod_sets(snapshot, None, STARTS)
        if each.ref.kind == "DaemonSet" and key in _tolerated_keys(snapshot, each)
    ]
    likely = [each for each in tolerant if _may_write_nodes(snapshot, each) or not each.ready]
    if likely or (len(tolerant) == 1 and len(words) < 2):
        return _ranked(likely or tolerant)
    return [] if words else None


def _is_an_agent(snapshot: Snapshot, workload: Workload, key: str) -> bool:
    if workload.ref.kind == "DaemonSet" or key in _tolerated_keys(snapshot, workload):
        return True
    return _may_write_nodes(snapshot, workload)


def _may_write_nodes(snapshot: Snapshot, workload: Workload) -> bool:
    held = grants.held_by(snapshot, workload.identity)
    return any(each.writes and "nodes" in each.rule.resources for each in held)


def network_plugins(snapshot: Snapshot) -> list[Workload]:
    names = (name for each in _table().network_plugins for name in each.names)
    named = (each for name in names for each in named_like(snapshot, [name]))
    return _ranked(each for each in named if each.ref.kind == "DaemonSet")


def named_like(snapshot: Snapshot, words: Iterable[str]) -> list[Workload]:
    """The workloads that have all these words in their names and images. The likeliest first."""
    wanted = list(words)

    def has(workload: Workload, word: str) -> bool:
        # `azuredisk` has two words in it, but three letters may be part of anything.
        return word in workload.names or (len(word) > 3 and any(word in e for e in workload.names))

    running = (each for each in pod_sets(snapshot, None, STARTS) if not each.batch)
    return _ranked(each for each in running if all(has(each, word) for word in wanted))


def _ranked(workloads: Iterable[Workload]) -> list[Workload]:
    """An agent runs on each node, and its helpers have longer names."""
    distinct = dict.fromkeys(workloads)
    return sorted(distinct, key=lambda e: (e.ref.kind != "DaemonSet", len(e.ref.name), str(e.ref)))


def _words_in(key: str) -> list[str]:
    """`ebs`, `csi` and `aws` in `ebs.csi.aws.com/agent-not-ready`."""
    prefix, _, name = key.rpartition("/")
    of_prefix = [] if _SHARED_PREFIX.fullmatch(prefix) else prefix.split(".")[:-1]
    for labels in (of_prefix, words_of(_STARTING_UP.sub("-", name))):
        if words := stems_of(labels) - _ANY_AGENTS - {"example"}:
            return sorted(words)
    return []


@derived
def tolerations(snapshot: Snapshot) -> dict[Key, Tolerations]:
    snapshot.need(*TOLERATIONS.values())
    return {
        each.ref("apps", kind).key: each
        for kind, query in TOLERATIONS.items()
        for each in snapshot.objects(query)
    }


def _tolerated_keys(snapshot: Snapshot, workload: Workload) -> set[str]:
    own = tolerations(snapshot).get(workload.ref.key, Tolerations())
    return {each.key for each in own.pod.tolerations if each.key}
