"""The docs name only what exists, and leave out no command or flag."""

import re
import shlex
from xml.etree import ElementTree

import pytest
import typer

from kdoctor.checks import BUILT_IN
from kdoctor.cli import app
from kdoctor.commands.preflight import read_command
from tests.conftest import ROOT
from tests.lab.generated_docs import pages
from tests.lab.picture import DEMO, PICTURE

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("examples/**/*.md")])
CLI = typer.main.get_command(app)
FLAGS = {
    name: {flag for parameter in command.params for flag in parameter.opts if flag[0] == "-"}
    for name, command in CLI.commands.items()
}
CHECKS = {"locks", *(check.name for check in BUILT_IN)}  # with the example plugin's
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def code_in(page):
    """Lines of shell blocks, and inline code."""
    text = page.read_text().replace("\\\n", " ")
    blocks = re.findall(r"(?ms)^```(\w*)\n(.*?)^```", text)
    lines = [line for language, block in blocks if language == "sh" for line in block.splitlines()]
    return lines + re.findall(r"`([^`]+)`", re.sub(r"(?ms)^```.*?^```", "", text))


@every_page
def test_documented_commands_and_flags_exist(page):
    targets = re.findall(r"(?m)^(\w+):", (ROOT / "Makefile").read_text())
    for code in code_in(page):
        assert set(re.findall(r"(?:^| )make (\w+)", code)) <= set(targets), code
        for command, rest in re.findall(
            r"(?:^|[|&] )(?:kdoctor|kubectl doctor) (\w+)([^|>&#]*)", code
        ):
            assert command in FLAGS, code
            if command == "preflight" and (other := re.search(r" (helm|kubectl) \w.*", rest)):
                read_command(shlex.split(other[0]))
                rest = rest[: other.start()]
            assert set(re.findall(r" (--?[a-z][a-z-]*)", rest)) <= FLAGS[command], code
            named = re.match(r"( [a-z]+)*", rest)[0].split() if command in ("check", "fix") else []
            assert set(named) <= CHECKS, code


@every_page
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text().lower())
            anchors = [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]
            assert anchor in anchors, f"{path}#{anchor}"


def test_reference_lists_every_flag_on_the_right_commands():
    documented = {name: set() for name in FLAGS}
    reference = (ROOT / "docs/reference/commands.md").read_text()
    for flags, commands in re.findall(r"(?m)^\| (`-.*?) \| (.*?) \|", reference):
        for name in (
            set(FLAGS) - {"explain"} if commands == "all that connect" else commands.split(", ")
        ):
            documented[name].update(re.findall(r"`(.*?)`", flags))
    assert documented == FLAGS


def test_generated_pages_are_current():
    assert [path for path, text in pages().items() if path.read_text() != text] == [], (
        "run `make docs`"
    )


def test_the_readmes_picture_shows_the_demos_real_output(offline):
    drawn = ElementTree.parse(PICTURE).iterfind(".//{*}text")
    shown = "".join(each.text or "" for each in drawn)
    real = f"$ kdoctor check {offline(*DEMO, COLUMNS='80').out}"
    assert "".join(shown.split()) == "".join(real.split()), "run `make picture`"
