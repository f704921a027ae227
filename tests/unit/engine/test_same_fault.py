"""What a baseline takes for the fault that it recorded."""

import pytest

from kdoctor.engine.same_fault import is_same_fault
from kdoctor.model.findings import LinkedFinding
from kdoctor.model.refs import Location, ObjectRef
from kdoctor.model.rules import Recorded

REF = ObjectRef("apps", "Deployment", "shop", "web")
A, B = "spec.a: Required value", "spec.b: Invalid value: -1: must be positive"


def says(message="It would be refused.", *evidence, **more):
    return {"message": message, "evidence": evidence, "severity": "error", "code": "any"} | more


def refused(reason, **more):
    return says("It would be refused.", f'Deployment "web" is invalid: {reason}', **more)


def live(*words, **more):
    return says(*words, location=None, **more)


def is_same(then, now, has_same_wording):
    recorded = Recorded("id", object=REF, **{k: v for k, v in then.items() if k != "location"})
    usual = {"location": Location("a.yaml", 7), "caused_by": (), "prerequisites": ()}
    finding = LinkedFinding(id="id", check="any", object=REF, **usual | now)
    return is_same_fault(finding, recorded, has_same_wording)


SAME = {
    "age": (live("It has been stuck for 9s."), live("It has been stuck for 3d.")),
    "time": (
        refused("expired at 2026-01-02T10:00:00Z, Mon Jan 2, 3 days ago"),
        refused("expired at 2027-03-04T11:30:09Z, Tue Feb 13, 40 days ago"),
    ),
    "address": (
        refused("dial 10.0.0.1:41231 and [fd00::a1]:443 on port 80 failed"),
        refused("dial 10.0.7.9:50000 and [fd00::bc]:443 on port 8080 failed"),
    ),
    "line": (refused("at line 3 column 1"), refused("at line 30 column 9")),
    "request id": (
        refused("request a1b2c3d4-0000-4000-8000-00000000abcd"),
        refused("request ffb2c3d4-1111-4000-8000-00000000ef01"),
    ),
    "pods": (
        live("It needs 1 healthy pod, since Pod shop/db-0 and web-5d8f7c9b6-x7k2p are down."),
        live("It needs 3 healthy pods, since Pod shop/cache and web-76bc4d5f9-qq4zt are down."),
    ),
    "generated name": (refused('"webx7k2p" is bad'), refused('"webqq4zt" is bad')),
    "count shrinks": (says("It drops 1,200 objects."), says("It drops 1 object.")),
    "one field cured": (refused(f"[{A}, {B}]"), refused(B)),
    "list shrinks": (says("It owns s.a, s.b, s.c and 2 more."), says("It owns s.b, s.c, s.d.")),
    "less severe": (refused(A), refused(A, severity="warning")),
    "live evidence": (live("It is down.", "it timed out"), live("It is down.", "x.y refused")),
    "a cause cured": (
        live("It is held by 2 objects.", caused_by=("a", "b")),
        live("It is held by Widget shop/b.", caused_by=("b",)),
    ),
    "a new key": (refused(A), refused(A, details={"faults": [A]})),
}
OTHER = {
    "field": (refused(A), refused(B)),
    "one more field": (refused(A), refused(f"[{A}, {B}]")),
    "reason": (refused(B), refused("spec.b: Invalid value: 9: must be even")),
    "swapped reasons": (refused(f"[{A}, {B}]"), refused("spec.b: Required value")),
    "denial": (
        says("No.", 'admission webhook "a.acme.io" denied the request: it lacks an owner'),
        says("No.", 'admission webhook "a.acme.io" denied the request: it is unsigned'),
    ),
    "quote": (live('It is refused: "precious".'), live('It is refused: "frozen".')),
    "detail": (says(details={"managers": ["tuner"]}), says(details={"managers": ["flux"]})),
    "list key": (
        says(details={"fields": ["spec.ports[port=80].name"]}),
        says(details={"fields": ["spec.ports[port=81].name"]}),
    ),
    "dropped, not refused": (refused(A), says("It would lose dta.", details={"fields": ["dta"]})),
    "live cause": (
        live(details={"cause": f"it is invalid: {B}"}),
        live(details={"cause": "it is invalid: spec.b: Forbidden: it is gated"}),
    ),
    "count grows": (says("It drops 1 object."), says("It drops 2 objects.")),
    "list grows": (says("It owns s.a and 2 more."), says("It owns s.a and 3 more.")),
    "list changes": (says("It owns s.a and 2 more."), says("It owns s.z and 2 more.")),
    "more severe": (refused(A, severity="warning"), refused(A)),
    "milder, of another code": (refused(A), refused(A, severity="warning", code="other")),
    "a new cause": (live(caused_by=("a",)), live(caused_by=("a", "b"))),
}


@pytest.mark.parametrize("has_same_wording", [True, False])
@pytest.mark.parametrize("name", SAME)
def test_what_changes_by_itself_is_the_same_fault(name, has_same_wording):
    assert is_same(*SAME[name], has_same_wording)


@pytest.mark.parametrize("has_same_wording", [True, False])
@pytest.mark.parametrize("name", OTHER)
def test_anything_new_is_another_fault(name, has_same_wording):
    assert not is_same(*OTHER[name], has_same_wording)


def test_only_another_version_may_use_other_words():
    then = says("Deployment shop/web would be rejected.", f"invalid: {A}", "to go on, skip it")
    now = says("The server refuses Deployment shop/web.", f"invalid: {A}", "correct it first")
    assert (is_same(then, now, False), is_same(then, now, True)) == (True, False)
