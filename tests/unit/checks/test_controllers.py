import pytest

from kdoctor.facts.workloads.lacks import still_holds
from kdoctor.model.discovery import Discovery
from kdoctor.model.logs.claims import claims_in
from kdoctor.model.options import Options
from kdoctor.model.queries import Answer
from kdoctor.model.refs import Resource
from kdoctor.model.snapshot import Snapshot
from kdoctor.resources.crds import CRDS

SERVED = Discovery(
    (Resource("acme.io", "widgets", "Widget", True, ("v1",)),), {"down.io/v1": "stale"}
)
NOT_FOUND = "the server could not find the requested resource"


@pytest.mark.parametrize(
    ("message", "named"),
    [
        ('no matches for kind "Widget" in version "acme.io/v2"', "Widget in acme.io/v2"),
        (r'{"error":"no matches for kind \"Gadget\" in group \"acme.io\""}', "Gadget in acme.io"),
        ("no matches for acme.io/v1, Resource=gadgets", "gadgets in acme.io/v1"),
        (f"failed to list *v1.Gadget: {NOT_FOUND} (get gadgets.acme.io)", "gadgets in acme.io/v1"),
        (f"the complete list of server APIs: acme.io/v2: {NOT_FOUND}", "acme.io/v2"),
        (
            'it should be installed before calling Start {"kind": "Gadget.acme.io"}',
            "Gadget in acme.io",
        ),
        (
            'customresourcedefinitions.apiextensions.k8s.io "gadgets.acme.io" not found',
            "gadgets in acme.io",
        ),
        ("timed out waiting for cache to be synced for Kind *v1.Gadget", "Gadget in v1"),
        ('no matches for kind "Widget" in version "acme.io/v1"', None),
        ("timed out waiting for cache to be synced for Kind *v1.Widget", None),
        (f"down.io/v1: {NOT_FOUND}", None),
        ("panic: index out of range", None),
    ],
)
def test_what_a_message_names(message, named):
    snapshot = Snapshot(None, None, SERVED, Options(), answers={CRDS.key: Answer()})
    missing = [str(each) for each in claims_in(message) if still_holds(snapshot, each)]
    assert missing == ([named] if named else [])
