"""Which policies and webhooks stand in the way of a request about pods."""

from kdoctor.model.snapshot import Snapshot, derived
from kdoctor.resources.pod_gates import GATES, Gate
from kdoctor.resources.webhooks import Verb


@derived
def pod_gates(snapshot: Snapshot, verb: Verb, subresource: str = "") -> list[Gate]:
    snapshot.need(*GATES)
    pods = snapshot.discovery.named("pods")
    return [
        gate
        for query in GATES
        for gate in snapshot.answer(query).value or ()
        if pods
        and any(
            {"*", verb} & set(rule.operations) and rule.covers(pods, pods.versions, subresource)
            for rule in gate.rules
        )
    ]
