"""An Event is withheld if it may quote what a Secret held earlier."""

import pytest

from kdoctor.kube.quoting import may_quote_old_values

CREATED, BEFORE, THEN, AFTER = (f"2025-01-01T00:00:0{second}Z" for second in range(4))


def secret(written, field="f:data", **meta):
    writes = [{"time": written, "fieldsV1": {field: {}}}] if written else []
    meta |= {"resourceVersion": "7", "creationTimestamp": CREATED, "managedFields": writes}
    return {"kind": "Secret", "metadata": meta}


def event(seen=None, **more):
    about = {"resourceVersion": seen} if seen else {}
    return {"metadata": {"creationTimestamp": THEN}, "involvedObject": about, **more}


@pytest.mark.parametrize(
    ("said", "about", "is_withheld"),
    [
        (event(), secret(BEFORE), False),
        (event(), secret(AFTER), True),
        (event(), secret(THEN), True),
        (event(), secret(None), True),
        (event(lastTimestamp="2025-01-02T00:00:00Z"), secret(AFTER), True),
        (event(eventTime="2025-01-01T00:00:01.500000Z"), secret(BEFORE), True),
        (event("7"), secret(THEN), False),
        (event("6"), secret(BEFORE), True),  # to remove a key leaves no time behind
        (event("6"), secret(BEFORE, deletionTimestamp=AFTER), False),
        (event("6"), secret(AFTER, deletionTimestamp=AFTER), True),
    ],
)
def test_about_a_secret(said, about, is_withheld):
    assert may_quote_old_values(said, about, [about]) is is_withheld


@pytest.mark.parametrize(
    ("referred", "is_withheld"),
    [(secret(BEFORE), False), (secret(AFTER), True), (secret(AFTER, "f:metadata"), False)],
)
def test_about_an_object_that_uses_a_secret(referred, is_withheld):
    assert may_quote_old_values(event(), {"kind": "Widget"}, [referred]) is is_withheld
