"""What Events tell of a pod that has not started, and whether it is getting on."""

import re
from datetime import datetime, timedelta
from typing import NamedTuple

from kdoctor.facts.objects.remarks import events_about
from kdoctor.model.refs import ObjectRef
from kdoctor.model.snapshot import Snapshot

# Cluster Autoscaler's reasons, and Karpenter's, which shares FailedScheduling with the scheduler.
_ADDS_A_NODE = ("TriggeredScaleUp", "Nominated")
_ADDS_NONE = re.compile(r"NotTriggerScaleUp|FailedScaleUp|FailedScheduling Failed to schedule pod")
_NODE_START = timedelta(minutes=15)  # as long as a new node may take, with its drivers
_OF_SETUP = re.compile(r"Failed(Mount|AttachVolume|MapVolume|Create|Prepare)|NetworkNot")
_OF_A_SANDBOX = re.compile(
    r"(?s)^.*pod sandbox:?"
    r'(?:.*(?:failed \(add\)|for sandbox \S+|" network|code = \w+ desc =):?)? '
)


class Scaling(NamedTuple):
    words: str
    is_under_way: bool


def scaling_for(snapshot: Snapshot, pod: ObjectRef, created: datetime | None) -> Scaling | None:
    """An autoscaler's last word. It also keeps trying with nodes that never work."""
    for event in events_about(snapshot, pod):
        if event.reason in _ADDS_A_NODE:
            return Scaling(event.message, snapshot.age(created or snapshot.now) < _NODE_START)
        if _ADDS_NONE.match(f"{event.reason} {event.message}"):
            return Scaling(event.message, False)
    return None


def is_of_setup(source: str) -> bool:
    """Whether it names an Event about volumes or the sandbox."""
    return bool(_OF_SETUP.search(source))


def without_preamble(message: str) -> str:
    """The kubelet and the runtime wrap a sandbox's failure in ids."""
    return _OF_A_SANDBOX.sub("", message)


def is_pulling(snapshot: Snapshot, pod: ObjectRef) -> bool:
    """The kubelet pulls only once volumes and the sandbox work, so their failures are over."""
    reasons = (each.reason for each in events_about(snapshot, pod))
    return next((e for e in reasons if e == "Pulling" or is_of_setup(e)), "") == "Pulling"
