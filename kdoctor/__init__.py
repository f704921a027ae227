"""A doctor and preflight checker for Kubernetes. These names are all that a plugin needs."""

from kdoctor.model.check import Check, Code
from kdoctor.model.findings import Blocker, Finding, Fix, Unread
from kdoctor.model.queries import SWEEP, Objects
from kdoctor.model.refs import ObjectRef
from kdoctor.model.shapes import KubeObject, Shape
from kdoctor.model.snapshot import Snapshot
from kdoctor.model.version import VERSION as __version__
from kdoctor.operations import DeleteObject, RemoveFinalizer, RemoveWebhook, Requeue

__all__ = [
    "SWEEP",
    "Blocker",
    "Check",
    "Code",
    "DeleteObject",
    "Finding",
    "Fix",
    "KubeObject",
    "ObjectRef",
    "Objects",
    "RemoveFinalizer",
    "RemoveWebhook",
    "Requeue",
    "Shape",
    "Snapshot",
    "Unread",
    "__version__",
]
