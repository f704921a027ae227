"""A refusal is classified as the server wrote it, whatever is redacted from it afterwards."""

import json
import random
import re

import msgspec
import pytest
from urllib3 import HTTPResponse

from kdoctor.kube.dry_runs import changed_meanwhile, judge
from kdoctor.kube.errors import refusal
from kdoctor.model.redaction import hiding
from kdoctor.model.refusal import DryRunResult, Refusal
from kdoctor.model.secret_values import SecretValues
from tests.lab import charts, objects

CALL = 'Internal error occurred: failed calling webhook "a.acme.io": failed to call webhook: Post '
CALL += '"https://guard.ops.svc:443/check?timeout=10s": '
FAILED = {"by": "failed-call", "name": "a.acme.io", "host": "guard.ops.svc"}
ANSWERS = [
    (
        504,
        "Timeout: request did not complete within requested timeout - context deadline exceeded",
        Refusal(faults=("overran",)),
    ),
    (500, CALL + "context deadline exceeded", Refusal(faults=("timed-out",), **FAILED)),
    (500, CALL + "tls: failed to verify", Refusal(faults=("bad-certificate",), **FAILED)),
    (
        400,
        'admission webhook "a.acme.io" denied the request: conversion webhook for x exceeded quota',
        Refusal("webhook", name="a.acme.io"),
    ),
    (
        422,
        "pods \"a\" is forbidden: ValidatingAdmissionPolicy 'limits' with binding 'strict' denied "
        "request: failed to configure binding: no params found for policy binding",
        Refusal("policy", ("misconfigured", "no-params"), "limits", "strict"),
    ),
    (
        500,
        'conversion webhook for acme.io/v1, Kind=Widget failed: Post "https://c.ops.svc": EOF',
        Refusal("converter", ("no-answer",)),
    ),
    (
        403,
        'pods "a" is forbidden: User "ada" cannot patch resource "pods" in API group ""',
        Refusal(faults=("no-right",)),
    ),
    (
        403,
        'pods "a" is forbidden: error looking up account: serviceaccount "runner" not found',
        Refusal(faults=("not-found",), missing=(("serviceaccount", "runner"),)),
    ),
    (
        409,
        'Apply failed with 1 conflict: conflict with "scaler" using apps/v1: .spec.replicas',
        Refusal(faults=("conflict",), managers=("scaler",), owned=("spec.replicas",)),
    ),
    (
        422,
        'Job.batch "a" is invalid: spec.template: Invalid value: ECHO: field is immutable',
        Refusal(
            faults=("immutable", "invalid", "unchangeable"),
            fields=(("spec.template", "Invalid value"),),
        ),
    ),
    (
        429,
        "Cannot evict pod as it would violate the pod's disruption budget.",
        Refusal(faults=("budget",)),
    ),
    (
        422,
        "the server rejected our request due to an error in our request",
        Refusal(faults=("failed-test",)),
    ),
]


def error_for(code, message, env, **more):
    pod = charts.with_env(objects.pod("a", {"serviceAccountName": "runner"}), **env)
    status = json.dumps({"kind": "Status", "message": message, **more}).encode()
    with hiding(SecretValues([pod])):
        return refusal(HTTPResponse(status=code), status)


@pytest.mark.parametrize("seed", range(5))
def test_no_environment_value_changes_a_classification(seed):
    chance = random.Random(seed)
    messages = [message for _, message, _ in ANSWERS]
    for code, message, expected in ANSWERS:
        plain = error_for(code, message.replace("ECHO", '""'), {})
        words = re.findall(r"[\w.-]+", message)
        cuts = (sorted(chance.sample(range(len(message)), 2)) for _ in range(10))
        pieces = [message[start:end] for start, end in cuts]
        for value in (*words, *pieces, *chance.sample(messages, 4)):
            # The server also prints the request's own values into its message.
            echo = chance.choice(["%s", "core.Pod{Value:%s}", '{"value":%s}']) % json.dumps(value)
            env = {"A": value, "DB_PASS": chance.choice(words)}
            error = error_for(code, message.replace("ECHO", echo), env)
            assert error.refusal == expected, env
            assert judge(error).outcome == judge(plain).outcome
            assert changed_meanwhile(error) == changed_meanwhile(plain)
            stored = msgspec.json.decode(msgspec.json.encode(judge(error)), type=DryRunResult)
            assert stored.refusal == expected


@pytest.mark.parametrize(("code", "message", "expected"), ANSWERS)
def test_an_older_snapshot_is_classified_from_its_message(code, message, expected):
    old = {"outcome": "refused", "message": message.replace("ECHO", "{...}"), "status": code}
    assert msgspec.convert(old, DryRunResult).refusal == expected


def test_an_older_snapshot_loses_what_it_would_today():
    old = {"outcome": "refused", "message": "DB_PASS=q7z", "status": 400, "warnings": ["pw=q7z"]}
    assert b"q7z" not in msgspec.json.encode(msgspec.convert(old, DryRunResult))


@pytest.mark.parametrize(
    ("code", "message"),
    [
        (400, 'admission webhook "a" denied the request: user "sesame1" not found'),
        (
            400,
            'admission webhook "a" denied the request: sesame1: Invalid value (changed: sesame1)',
        ),
        (409, 'Apply failed with 1 conflict: conflict with "b": .spec.keys[key="sesame1"].use'),
    ],
)
def test_a_refusal_holds_no_value(code, message):
    assert b"sesame" not in msgspec.json.encode(judge(error_for(code, message, {"A": "sesame1"})))


def test_the_causes_of_a_status_name_its_fields():
    cause = {"reason": "FieldValueRequired", "message": "Required value", "field": "spec.a b"}
    found = error_for(422, "in other words", {}, details={"causes": [cause]}).refusal
    assert found == Refusal(faults=("required",), fields=(("spec.a b", "Required value"),))
    assert error_for(422, "odd", {}, details={"causes": 5}).refusal == Refusal()
