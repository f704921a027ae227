"""With several API servers, a CRD takes objects for 5 s before it is established."""

import pytest

from tests.unit.checks.test_uninstall_keeps import report


@pytest.mark.parametrize(("accepted", "errors"), [("True", 1), ("False", 0)])
def test_a_crd_whose_names_are_accepted_may_have_objects(accepted, errors):
    status = {"conditions": [{"type": "NamesAccepted", "status": accepted}]}
    found = report({}, {"CRD widgets.acme.io": {"status": status}})
    assert sum(each.code == "uninstall-destroys-data" for each in found.findings) == errors
