"""What `fix` says became of a step."""

import pytest

from kdoctor.model.findings import Fix
from kdoctor.model.plan import Step
from kdoctor.model.refs import namespace_ref
from kdoctor.operations import RemoveFinalizer
from kdoctor.repair.ledger import Ledger

SHOP = namespace_ref("shop")
STEP = Step(finding="a", object=SHOP, fix=Fix.routine(RemoveFinalizer(SHOP, "acme.io/cleanup")))
UNANSWERED = STEP.marked("failed", "timeout", "unconfirmed")
DONE_ALREADY = STEP.marked("unneeded", "it is already done", "done-already")


@pytest.mark.parametrize(
    ("outcomes", "faults", "lost_sight", "status"),
    [
        ([UNANSWERED], (), False, "applied"),
        ([UNANSWERED, DONE_ALREADY], (), False, "applied"),
        ([UNANSWERED], ("a",), False, "failed"),
        ([UNANSWERED], (), True, "failed"),
        ([STEP.marked("failed", "it changed meanwhile", "changed")], (), False, "unneeded"),
    ],
)
def test_a_write_that_got_no_answer_may_have_been_made(outcomes, faults, lost_sight, status):
    ledger = Ledger()
    ledger.record_consent([STEP], [STEP])
    ledger.record(outcomes)
    assert [each.status for each in ledger.conclude([], faults, lost_sight)] == [status]
