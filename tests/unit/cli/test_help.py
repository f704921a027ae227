import re
from pathlib import Path

import pytest
import typer
from typer.testing import CliRunner

from kdoctor.cli import app
from tests.conftest import ROOT

COMMANDS = typer.main.get_command(app).commands


def printed(*words):
    return CliRunner().invoke(app, words, prog_name="kdoctor", terminal_width=78).output


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_examples_fits_and_shows_no_python_types(command):
    text = printed(command, "--help")
    assert re.search(rf"Examples:\n +kdoctor {command}", text)
    assert max(map(len, text.splitlines())) <= 80
    assert not re.search(r"<(str|int|path|float)>|\b(TEXT|INTEGER|None)\b", text)


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_a_few_everyday_flags_first_and_every_other_flag_in_a_group(command):
    text = printed(command, "--help")
    sections = re.findall(r"(?m)^(\w.*):\n((?:  .*\n)+)", text)
    flags = {title: re.findall(r"(?m)^  (?:-\w, )?(--\S+)", rows) for title, rows in sections}
    assert next(iter(flags)) == "Everyday flags"
    assert 0 < len(flags["Everyday flags"]) <= 5
    assert "Other flags" not in flags, "add the flag to a subject in cli/help.py"
    declared = [each.opts[0] for each in COMMANDS[command].params if each.opts[0][0] == "-"]
    assert sorted(flag for those in flags.values() for flag in those) == sorted(declared)


@pytest.mark.parametrize("command", [[], *([name] for name in COMMANDS)], ids=str)
def test_the_short_help_fits_one_screen_with_the_prompt(command):
    assert len(printed(*command, "-h").splitlines()) <= 23


def test_the_four_main_commands_come_first_in_the_help_and_the_readme():
    main = ["check", "why", "fix", "preflight"]
    first_screen = "\n".join((ROOT / "README.md").read_text().splitlines()[:24])
    assert list(COMMANDS)[:4] == main
    assert list(dict.fromkeys(re.findall(r"(?m)^kdoctor (\w+) .*#", first_screen))) == main


@pytest.mark.parametrize(
    "check", ["controllers", "manifests", "preflight", "requirements", "uninstall"]
)
def test_fix_refuses_a_check_that_has_nothing_to_fix(offline, check):
    refused = offline("fix", "finalizers", check, "--yes")
    assert (refused.code, refused.out) == (2, "")
    assert re.search(f"The check {check} has nothing that `fix` can repair.*`kdoctor ", refused.err)


@pytest.mark.parametrize("check", ["helm", "requirements"])
def test_fix_goes_on_to_the_cluster_for_a_check_whose_causes_it_can_repair(offline, check):
    Path(".kdoctor.yaml").write_text("require: {crds: [widgets.acme.io]}")
    assert "kubeconfig" in offline("fix", check, "--yes").err
