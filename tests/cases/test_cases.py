"""Under `expect`, a case lists each finding of its check as [severity, code, object]."""

from pathlib import Path

import pytest
import yaml

from tests.cases import runner
from tests.compat.frozen import lost_details

KEYS = {"cluster", "manifests", "flags", "refused", "failing", "forced", "server", "expect"}
KEYS |= {"warned", "template", "called", "rehearsed", "helm"}
TABLE = {
    file.stem: yaml.safe_load(file.read_text())
    for file in sorted(Path(__file__).parent.glob("*.yaml"))
}
every_case = pytest.mark.parametrize(
    ("check", "name"), [(check, name) for check, cases in TABLE.items() for name in cases]
)


@every_case
def test_case(check, name):
    case = TABLE[check][name]
    assert case.keys() <= KEYS
    found = runner.findings(check, case)
    said = [[each["severity"], each["code"], each["object"]] for each in found]
    assert sorted(said) == sorted(case["expect"])
    assert lost_details(found) == []


@every_case
def test_a_check_finds_the_same_whatever_others_have_fetched(check, name):
    case = TABLE[check][name]
    assert runner.findings(check, case) == runner.findings(check, case, after_all_checks=True)


@pytest.mark.parametrize("check", runner.CODES)
def test_every_code_has_a_case(check):
    expected = {code for case in TABLE.get(check, {}).values() for _, code, _ in case["expect"]}
    assert expected == runner.CODES[check]


@pytest.mark.parametrize("check", runner.CODES)
def test_every_check_has_a_case_with_no_alarm(check):
    cases = TABLE.get(check, {}).values()
    assert any({severity for severity, _, _ in case["expect"]} <= {"info"} for case in cases)
