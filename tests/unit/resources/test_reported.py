"""Statuses in the shapes that real operators give them."""

import pytest
from msgspec import json

from kdoctor.model.shapes import to_shape
from kdoctor.resources.reported import Reported

WHY = "the quota of the account"


def condition(kind, status, reason, message=WHY):
    fields = {"type": kind, "status": status, "reason": reason, "message": message}
    return {"conditions": [{key: value for key, value in fields.items() if value is not None}]}


def failures(status):
    return [each.text for each in to_shape({"status": status}, Reported).remarks if each.failing]


@pytest.mark.parametrize(
    "status",
    [
        condition("DeletionError", None, None),
        condition("Synced", "False", "ReconcileError"),
        condition("Ready", "False", "DependencyViolation"),
        condition("LastAsyncOperation", "False", "AsyncDeleteFailure"),
        condition("ACK.Terminal", "True", None),
        condition("ACK.Recoverable", "True", None),
        condition("DeletionIsBlocked", "True", "ObjectHasDependents"),
        condition("Stalled", True, "RetriesExceeded"),
        condition("DrainingSucceeded", "False", "DrainingFailed"),
        condition("Deleting", "True", "InternalError"),
        {"parents": [condition("Accepted", "False", "NoMatchingParent")]},
        {"v1beta2": condition("Ready", "Unknown", "InspectionFailed")},
        {"failureMessage": WHY},
        {"lastError": WHY},
        {"errors": [WHY]},
        {"lastErrors": [{"description": WHY}]},
        {"detachError": {"message": WHY}},
        {"phase": "DeleteFailed", "message": WHY},
        {"lastOperation": {"state": "Error", "description": WHY}},
        {"state": "errored", "reason": WHY},
    ],
)
def test_a_failure(status):
    assert failures(status) == [WHY]


@pytest.mark.parametrize(
    "status",
    [
        None,
        "Deleting",
        condition("Ready", "True", "Available"),
        condition("Ready", "False", "Deleting", "the instance is shutting down"),
        condition("Degraded", "False", "AsExpected"),
        condition("Progressing", "False", "Done", "there were no errors"),
        condition("Paused", "False", "NotPaused"),
        condition("NoErrors", "True", "Fine"),
        condition("DeletionProtection", "False", "Off"),
        {"errors": 0, "error": "", "lastError": None},
        {"phase": "Deleting", "message": "waiting for the instance"},
        {"history": [{"status": "failed", "message": WHY}]},
        {"conditions": ["Ready"]},
    ],
)
def test_no_failure(status):
    assert failures(status) == []


def test_only_the_digest_is_stored_and_it_reads_back_the_same():
    spec = {"suspend": True, "token": "correct-horse"}
    read = to_shape(
        {"spec": spec, "status": {"error": "bad correct-horse", "ip": "10.0.0.7"}}, Reported
    )
    stored = json.encode(read)
    assert (b"correct-horse" in stored, b"10.0.0.7" in stored) == (False, False)
    assert json.decode(stored, type=Reported) == read
    assert read.pause_field == "suspend"
