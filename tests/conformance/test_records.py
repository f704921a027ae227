import pytest

from tests.conformance import records
from tests.conformance.tools import running

each_tool = pytest.mark.parametrize("tool", records.RECORDED, ids=str)


def test_every_controller_has_records():
    names = [each.name for each in records.RECORDED]
    assert {"kustomize-controller", "helm-controller"} < set(names) and names.count("argocd") >= 2


@each_tool
def test_the_records_are_of_todays_scenes(tool):
    recorded = records.outcomes(tool)
    new = [each.name for each in tool.table() if not recorded.pop(each.id, None)]
    assert not (new or recorded), "run `make conformance`"


@pytest.mark.lengthy
@pytest.mark.cluster
@each_tool
def test_kdoctor_says_what_the_controller_did(tool, tmp_path, kdoctor_for, agrees):
    with running(tool, tmp_path) as driver:
        agrees(tool, records.replay(driver, tool, kdoctor_for(driver.stage)))
