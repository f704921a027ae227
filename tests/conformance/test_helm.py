import pytest

from tests.conformance.tools import HELMS, play_all


@pytest.mark.lengthy
@pytest.mark.cluster
@pytest.mark.parametrize("tool", HELMS, ids=str)
def test_helm_does_what_kdoctor_says(tool, tmp_path, kdoctor_for, agrees):
    agrees(tool, play_all(tool, tool.table(), tmp_path, kdoctor_for))
