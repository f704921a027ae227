"""A doctor and preflight checker for Kubernetes. These names are all that a plugin needs."""

from kdoctor.model.check import Check, Code
from kdoctor.model.findings import Advice, Blocker, Finding, Fix, Unread, Untested
from kdoctor.model.queries import SWEEP, DryRun, Objects, Probe
from kdoctor.model.refs import ObjectRef
from kdoctor.model.shapes import KubeObject, Shape
from kdoctor.model.snapshot import Snapshot, all_of, derived, for_each
from kdoctor.model.version import VERSION as __version__
from kdoctor.operations import DeleteObject, RemoveFinalizer, RemoveWebhook, Requeue

__all__ = [
    "SWEEP",
    "Advice",
    "Blocker",
    "Check",
    "Code",
    "DeleteObject",
    "DryRun",
    "Finding",
    "Fix",
    "KubeObject",
    "ObjectRef",
    "Objects",
    "Probe",
    "RemoveFinalizer",
    "RemoveWebhook",
    "Requeue",
    "Shape",
    "Snapshot",
    "Unread",
    "Untested",
    "__version__",
    "all_of",
    "derived",
    "for_each",
]
