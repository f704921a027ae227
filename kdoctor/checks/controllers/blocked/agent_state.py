"""Why an agent, a plugin or a scheduler that is installed does not do its work."""

from dataclasses import replace

from kdoctor.facts.workloads.agents import tolerations
from kdoctor.facts.workloads.health import why_down
from kdoctor.facts.workloads.workloads import Workload
from kdoctor.model.cause import Cause, logs_command
from kdoctor.model.findings import Advice, Blocker
from kdoctor.model.snapshot import Snapshot
from kdoctor.resources.scheduling import Tolerations


def is_down(snapshot: Snapshot, agent: Workload) -> bool:
    """A DaemonSet may be ready on the old nodes, and not on the new ones."""
    own = tolerations(snapshot).get(agent.ref.key, Tolerations())
    return not agent.ready or own.status.number_unavailable > 0


def state_of(snapshot: Snapshot, agents: list[Workload]) -> Cause:
    agent = next((each for each in agents if is_down(snapshot, each)), None)
    if agent is None:
        ref = agents[0].ref
        read = Advice(f"Read in the log of {ref} what it waits for", logs_command(snapshot, ref))
        return Cause(f"{ref} is ready, but has not put that right", (read,))
    down = why_down(snapshot, agent.ref)
    state = "is not ready on every node" if agent.ready else agent.state
    return replace(down, says=down.says or f"{agent.ref} {state}", blocked_by=(Blocker(agent.ref),))
