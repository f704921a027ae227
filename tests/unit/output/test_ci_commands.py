"""Text from a cluster never becomes a command in a CI system's log."""

import json
import re
import subprocess
from pathlib import Path
from unittest.mock import ANY
from xml.etree import ElementTree

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from kdoctor.cli import terminal
from kdoctor.model.options import Options
from kdoctor.output.document import as_json, as_yaml
from kdoctor.output.lines import Line, laid_out
from tests.conftest import ROOT

OBEYED = re.compile(r"##\w*\[|^\s*::[a-z]|section_start:\d+:\w+\r", re.MULTILINE)
TEXT = "::error::a ##vso[task.complete]b ###[error]c ##teamcity[d] ::warning::e"


@pytest.fixture
def check(offline):
    saved = (ROOT / "examples" / "incidents.json").read_text()
    for harmless in ("edge-1", "FailedDiscoveryCheck", "lab"):
        saved = saved.replace(json.dumps(harmless), json.dumps(TEXT))
    Path("saved.json").write_text(saved)
    return lambda output: offline("check", "--snapshot", "saved.json", "-o", output, COLUMNS="20")


@pytest.mark.parametrize("output", ["text", "json", "yaml", "junit", "sarif", "markdown"])
def test_no_format_holds_a_command(check, output):
    found = check(output)
    assert "task.complete" in found.out
    assert not OBEYED.search(found.out + found.err)


def test_data_formats_decode_to_the_same_strings(check):
    report = check("json").report
    assert report["cluster"]["context"] == TEXT
    assert yaml.safe_load(check("yaml").out) == report | {"generatedAt": ANY}
    failures = ElementTree.fromstring(check("junit").out).iter("failure")
    assert any(TEXT in failure.text for failure in failures)


PIECES = [*"#[:'\"\\ \n\té", "##", "::", "vso", "error", " " + "x" * 990, "section_start:1:a\r"]


@settings(deadline=None, database=None, derandomize=True, max_examples=300)
@given(st.lists(st.sampled_from(PIECES)).map("".join))
def test_any_text_is_inert_and_survives(text):
    data = {text: [text]}
    rows = "\n".join(margin + row for margin, row, _ in laid_out([Line(text, indent=2)], 20))
    assert not OBEYED.search(f"{as_json(data)}{as_yaml(data)}{rows}")
    assert json.loads(as_json(data)) == yaml.safe_load(as_yaml(data)) == data


def test_errors_news_and_prompts_hold_none(capsys, mocker):
    mocker.patch("sys.stdin").readline.return_value = "n\n"
    for say in (terminal.complain, terminal.tell, terminal.ask):
        say(TEXT)
        said = capsys.readouterr().err
        assert "task.complete" in said and not OBEYED.search(said)


def test_a_printed_command_still_works():
    ((_, row, _),) = laid_out([Line(Options().command("printf", "%s", TEXT), whole=True)], 20)
    assert not OBEYED.search(row)
    assert subprocess.run(["sh", "-c", row], capture_output=True, text=True).stdout == TEXT
