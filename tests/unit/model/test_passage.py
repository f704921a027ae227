"""`check` reads back from the cluster what an exemption lets pass."""

from datetime import datetime, timezone

import pytest

from kdoctor.model.passage import Passage

THEN = datetime(2026, 1, 1, tzinfo=timezone.utc)


@pytest.mark.parametrize(
    "passage",
    [
        Passage("DELETE", namespaces=("bank", "shop"), created_by=THEN),
        Passage("DELETE", ("configmaps", "widgets.acme.io"), uids=("1", "2")),
        Passage("UPDATE", ("pods",), ("shop",), only_deleted=True, created_by=THEN),
    ],
    ids=str,
)
def test_an_expression_says_all_that_it_was_made_from(passage):
    assert Passage.parse(passage.expression) == passage


def test_an_earlier_release_named_cluster_scoped_objects():
    expression = (
        '!(request.operation == "DELETE" && request.resource.group == "" && '
        'request.resource.resource == "nodes" && request.name in ["a", "b"])'
    )
    assert Passage.parse(expression) == Passage("DELETE", ("nodes",), names=("a", "b"))
