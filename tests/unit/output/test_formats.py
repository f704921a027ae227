import json
from pathlib import Path
from unittest.mock import ANY
from urllib.parse import unquote

import jsonschema
import pytest
import yaml
from markdown_it import MarkdownIt

from kdoctor.model.findings import LinkedFinding
from kdoctor.model.refs import ObjectRef
from kdoctor.model.report import Gate, Report
from kdoctor.output.document import as_yaml
from kdoctor.output.lines import printable
from kdoctor.output.sarif import sarif_log
from tests.conftest import ROOT, exit_code
from tests.lab.formats import HOSTILE, junit, sarif, valid
from tests.lab.generated_docs import SCHEMA

INCIDENTS = ROOT / "examples" / "incidents.json"
SAVED = ("check", "--snapshot", INCIDENTS)


def markdown_tokens(text):
    blocks = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(text)
    return [token for block in blocks for token in (block, *(block.children or ()))]


@pytest.fixture
def hostile():
    """The incidents, with hostile text for a name, a server's message and the context."""
    text = INCIDENTS.read_text()
    for harmless in ('"edge-1"', '"FailedDiscoveryCheck"', '"lab"'):
        assert harmless in text
        text = text.replace(harmless, json.dumps(HOSTILE))
    Path("hostile.json").write_text(text)
    return "check", "--snapshot", "hostile.json"


@pytest.fixture
def ignoring():
    rule = {"check": "apiservices", "reason": "being replaced", "until": "2999-01-31"}
    Path(".kdoctor.yaml").write_text(json.dumps({"ignore": [rule]}))


@pytest.mark.parametrize("output", ["text", "json", "yaml", "junit", "sarif", "markdown"])
def test_every_format_names_the_fault_and_keeps_the_exit_code(offline, output):
    found = offline(*SAVED, "-o", output)
    assert (found.code, found.err) == (1, "")
    assert "v1.networking.antrea.io" in found.out


def test_yaml_is_the_json(offline, ignoring):
    report = valid(offline.json(*SAVED).report)
    assert report["ignored"][0]["until"] == "2999-01-31"
    assert yaml.safe_load(offline(*SAVED, "-o", "yaml").out) == report | {"generatedAt": ANY}


@pytest.mark.parametrize("name", ["y", "n", "no", "1e3", "0o17", "1.30", "null"])
def test_yaml_quotes_what_any_reader_could_take_for_no_string(name):
    assert as_yaml({"name": name, "line": 3}) == f"name: '{name}'\nline: 3\n"


def test_the_schema_rejects_a_wrong_report(offline):
    jsonschema.Draft202012Validator.check_schema(SCHEMA)
    report = offline.json(*SAVED).report
    report["findings"][0]["severity"] = "fatal"
    with pytest.raises(jsonschema.ValidationError):
        valid(report)


def test_junit_has_a_failure_for_each_finding_that_fails_the_run(offline):
    errors = offline.json(*SAVED).findings(severity="error")
    root = junit(offline(*SAVED, "-o", "junit"))
    failed = [case.get("name") for case in root.iterfind(".//testcase[failure]")]
    assert sorted(failed) == sorted(finding["id"] for finding in errors)
    assert (root.get("failures"), root.get("errors")) == (str(len(errors)), "1")
    assert root.find("testsuite[@name='helm']/testcase").get("name") == "no findings"


@pytest.mark.parametrize(
    ("flags", "code", "errors"), [((), 3, "1"), (("--allow-incomplete",), 0, "0")]
)
def test_junit_is_green_only_when_the_exit_code_is(offline, flags, code, errors):
    found = offline(*SAVED, "-o", "junit", "--fail-on", "never", *flags)
    root = junit(found)
    assert (found.code, root.get("failures"), root.get("errors")) == (code, "0", errors)
    assert root.find(".//testcase[@name='*.networking.antrea.io']") is not None


def test_ignored_findings_show_with_their_reason(offline, ignoring):
    skipped = junit(offline(*SAVED, "-o", "junit")).find(".//skipped")
    assert skipped.get("message") == "ignored: being replaced"
    assert "(being replaced)" in offline(*SAVED, "-o", "markdown").out


def test_sarif_explains_its_rules_and_owns_up_to_gaps(offline):
    found = offline(*SAVED, "-o", "sarif")
    run = sarif(found)
    assert found.report["version"] == "2.1.0"
    rules = {rule["id"]: rule["help"]["text"] for rule in run["tool"]["driver"]["rules"]}
    assert set(rules) == {result["ruleId"] for result in run["results"]}
    files = [r["locations"][0]["physicalLocation"]["artifactLocation"] for r in run["results"]]
    assert {"uri": "cluster/Namespace/staging"} in files
    (invocation,) = run["invocations"]
    assert invocation["executionSuccessful"] is False
    assert "antrea" in invocation["toolExecutionNotifications"][0]["message"]["text"]


def test_sarif_has_no_result_for_what_is_ignored(offline, ignoring):
    report = offline.json(*SAVED).report
    results = sarif(offline(*SAVED, "-o", "sarif"))["results"]
    listed = [result["partialFingerprints"]["kdoctorId/v1"] for result in results]
    assert report["ignored"]
    assert listed == [finding["id"] for finding in report["findings"]]


def test_sarif_with_allowed_gaps_is_an_upload_that_github_takes(offline):
    run = sarif(offline(*SAVED, "-o", "sarif", "--allow-incomplete"))
    (invocation,) = run["invocations"]
    (gap,) = invocation["toolExecutionNotifications"]
    assert (invocation["executionSuccessful"], gap["level"]) == (True, "warning")
    assert "antrea" in gap["message"]["text"]
    hashes = {result["partialFingerprints"]["primaryLocationLineHash"] for result in run["results"]}
    assert len(hashes) == len(run["results"])


def test_sarif_keeps_to_githubs_limit_and_drops_the_least_severe():
    ref = ObjectRef("", "Pod", "shop", "a")
    same = {"object": ref, "check": "pods", "id": "", "caused_by": (), "prerequisites": ()}
    news = LinkedFinding(code="news", severity="info", message="News.", **same)
    fault = LinkedFinding(code="fault", severity="error", message="A fault.", **same)
    report = Report(cluster=None, findings=(*[news] * 25_000, fault))
    (run,) = sarif_log(report, Gate())["runs"]
    assert (len(run["results"]), run["results"][0]["ruleId"]) == (25_000, "fault")
    assert "of 25,001 findings" in str(run["invocations"])
    assert all(r["help"]["text"] and r["fullDescription"] for r in run["tool"]["driver"]["rules"])


def test_sarif_doubles_braces_so_that_no_message_has_a_placeholder():
    message, evidence = "has {0} and {{ .Values.a }}", 'selector {"app": "a"'
    same = {"check": "pods", "id": "", "caused_by": (), "prerequisites": (), "code": "fault"}
    ref = ObjectRef("", "Pod", "shop", "a")
    found = LinkedFinding(
        object=ref, severity="error", message=message, evidence=(evidence,), **same
    )
    (run,) = sarif_log(Report(cluster=None, findings=(found,)), Gate())["runs"]
    # Python's placeholders are written as SARIF's are.
    assert run["results"][0]["message"]["text"].format() == f"{message}\n{evidence}"


def test_markdown_puts_causes_before_symptoms(offline):
    page = offline(*SAVED, "-o", "markdown").out
    landmarks = ["Root causes", "APIService v1.net", "Symptoms", "Namespace staging", "Not read"]
    assert sorted(landmarks, key=page.index) == landmarks
    assert "Likewise: MachineInventory fleet-default/edge-2" in page


@pytest.mark.parametrize("output", ["text", "json", "yaml", "junit", "sarif", "markdown"])
def test_no_format_passes_on_a_control_character(offline, hostile, output):
    found = offline(*hostile, "-o", output)
    assert "touch ran" in found.out
    assert found.out.replace("\n", "").isprintable()
    assert "\n# a" not in found.out


def test_hostile_text_stays_text_on_a_terminal(offline, hostile):
    terminal = offline.at_terminal(*hostile, columns=2000, NO_COLOR="1")
    assert exit_code(terminal) == 1
    assert printable(HOSTILE) in terminal.before
    assert terminal.before.replace("\r\n", "").isprintable()


def test_hostile_text_survives_as_data(offline, hostile):
    report = yaml.safe_load(offline(*hostile, "-o", "yaml").out)
    assert report == offline.json(*hostile).report | {"generatedAt": ANY}
    assert HOSTILE in [finding["object"]["name"] for finding in report["findings"]]

    root = junit(offline(*hostile, "-o", "junit"))
    assert any(printable(HOSTILE) in each.get("message") for each in root.iter("failure"))

    results = sarif(offline(*hostile, "-o", "sarif"))["results"]
    uris = [r["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] for r in results]
    assert any(unquote(uri).endswith(HOSTILE) for uri in uris)
    assert not any("[a](b)" in result["message"]["text"] for result in results)


def test_hostile_text_makes_no_markdown(offline, hostile):
    def kinds(tokens):
        return {token.type for token in tokens}

    tokens = markdown_tokens(offline(*hostile, "-o", "markdown").out)
    assert kinds(tokens) == kinds(markdown_tokens(offline(*SAVED, "-o", "markdown").out))
    assert printable(HOSTILE) in [token.content for token in tokens if token.type == "code_inline"]
    prose = "".join(token.content for token in tokens if token.type == "text")
    assert "@ada" not in prose
    assert printable(HOSTILE) in prose.replace("\u200b", "")


def test_exclude_leaves_the_run_complete_and_says_so(offline):
    assert offline(*SAVED, "--fail-on", "never").code == 3
    without = (*SAVED, "--fail-on", "never", "--exclude", "*.networking.antrea.io")
    found = offline.json(*without)
    assert (found.code, found.report["complete"]) == (0, True)
    assert found.report["excluded"] == ["*.networking.antrea.io"]
    assert "Excluded: *.networking.antrea.io" in offline(*without).out


def test_allow_incomplete_hides_neither_findings_nor_gaps(offline):
    assert offline(*SAVED, "--allow-incomplete").code == 1
    found = offline.json(*SAVED, "--allow-incomplete", "--fail-on", "never")
    assert (found.code, found.report["complete"]) == (0, False)


@pytest.mark.parametrize(
    ("wait", "says"), [("1m", "cannot be used with"), ("soon", "not a duration")]
)
def test_wait_misused(offline, wait, says):
    found = offline(*SAVED, "--wait", wait)
    assert found.code == 2
    assert says in found.err
