"""The taints that nobody would take off the nodes once their agent has been uninstalled."""

from collections.abc import Iterator

from kdoctor.checks.uninstall.registrations import going_workloads
from kdoctor.facts.deletion.simulation import Removal
from kdoctor.facts.workloads.agents import (
    agents_of,
    is_start_up_taint,
    known_taint,
    known_taints,
    tolerations,
)
from kdoctor.model.findings import Finding, Fix
from kdoctor.model.refs import ObjectRef
from kdoctor.model.snapshot import Snapshot
from kdoctor.model.words import some
from kdoctor.resources.scheduling import NODE_STATES, TOLERATIONS

LEAVES_TAINT = "uninstall-leaves-taint"
TAINT_INPUTS = (NODE_STATES, *TOLERATIONS.values())


def unlifted_taints(snapshot: Snapshot, removal: Removal) -> Iterator[Finding]:
    """A working agent leaves no taint to be seen, so tolerations tell which ones are in use."""
    if not going_workloads(snapshot, removal):
        return
    snapshot.need(*TAINT_INPUTS)
    keys = {key for key, known in known_taints().items() if known.comes_back}
    keys |= {taint.key for node in snapshot.objects(NODE_STATES) for taint in node.barriers}
    keys |= {each.key for own in tolerations(snapshot).values() for each in own.pod.tolerations}
    for key in sorted(filter(is_start_up_taint, keys)):
        agents = [each.ref for each in agents_of(snapshot, key) or ()]
        if agents and removal.takes(agents[0]):
            yield _finding(snapshot, key, agents[0])


def _finding(snapshot: Snapshot, key: str, agent: ObjectRef) -> Finding:
    known = known_taint(key)
    nodes = snapshot.objects(NODE_STATES)
    tainted = [node.name for node in nodes if any(each.key == key for each in node.barriers)]
    who = "every node gets it when the agent stops" if known.comes_back else "new nodes may get it"
    notes = ["Take the taint out of the configuration of your node pools first."]
    fix = Fix.manual("Install a replacement first, since a node needs to be set up by it")
    if not known.may_run_outside:
        fix = Fix.manual(
            "After the uninstall, take the taint off the nodes that have it",
            snapshot.options.command("kubectl", "taint", "nodes", "--all", f"{key}-"),
            (*notes, *filter(None, [known.caution])),
        )
    return Finding(
        code=LEAVES_TAINT,
        severity="warning",
        object=agent,
        part=f"taint:{key}",
        harm="pods",
        message=f"Without {agent}, nothing would remove the taint {key}, "
        "which keeps pods off a node.",
        evidence=(f"it is on {some(tainted)} now" if tainted else who,),
        details={"taint": key},
        fix=fix,
    )
