import os
import subprocess
from pathlib import Path

import pytest

from tests.conftest import KDOCTOR, ROOT, exit_code

INCIDENTS = ROOT / "examples" / "incidents.json"
SAVED = ("check", "--snapshot", INCIDENTS)
ESCAPE = "\x1b"
ASCII_LOCALE = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}


def screen(cli, *arguments, **more):
    terminal = cli.at_terminal(*arguments, **more)
    assert exit_code(terminal) in (0, 1), terminal.before
    return terminal.before


def run_into(stdout, cli, *arguments):
    command = [KDOCTOR, *arguments]
    done = subprocess.run(
        command, env=cli.environment, stdout=stdout, stderr=subprocess.PIPE, text=True
    )
    return done.returncode, done.stderr


def test_colour_is_for_terminals_that_want_it(offline):
    assert f"{ESCAPE}[1;31mERROR" in screen(offline, *SAVED)
    assert ESCAPE not in screen(offline, *SAVED, NO_COLOR="1")
    assert ESCAPE not in screen(offline, *SAVED, TERM="dumb")
    assert ESCAPE not in screen(offline, *SAVED, "-o", "json")
    assert ESCAPE not in offline(*SAVED, TERM="xterm").out


def test_a_pipe_gets_each_sentence_on_one_line(offline):
    found = offline(*SAVED)
    assert offline.json(*SAVED).finding(kind="APIService")["message"] in found.out


def test_a_narrow_terminal_wraps_between_words(offline):
    lines = screen(offline, *SAVED, columns=50, NO_COLOR="1").splitlines()
    assert [line for line in lines if len(line) > 50 and len(line.split()) > 1] == []
    assert len(lines) > len(offline(*SAVED).out.splitlines())


def test_a_tiny_terminal_loses_no_word_and_breaks_no_command(offline):
    shown = screen(offline, *SAVED, columns=10, NO_COLOR="1")
    assert shown.split() == offline(*SAVED).out.split()
    assert shown.splitlines()[-1] == "Next: kdoctor fix apiservices finalizers"


@pytest.mark.parametrize("output", ["text", "json", "junit"])
def test_a_reader_that_has_gone_changes_nothing(offline, output):
    """As `| head` does, but without a race."""
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "w") as pipe:
        assert run_into(pipe, offline, *SAVED, "-o", output) == (1, "")


def test_a_closed_stream_changes_nothing():
    assert subprocess.call(["sh", "-c", '"$0" explain >&- 2>&-', KDOCTOR]) == 0


def test_head(offline):
    script = ["bash", "-o", "pipefail", "-c", '"$@" | head -1', "-", KDOCTOR, *SAVED]
    done = subprocess.run(script, env=offline.environment, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (1, "")
    assert done.stdout.startswith("Context lab")


def test_a_report_that_cannot_be_written_is_no_success(offline):
    with Path("/dev/full").open("w") as full:
        outcome = run_into(full, offline, *SAVED, "-o", "junit")
    assert outcome == (2, "kdoctor: Cannot write the output: No space left on device.\n")


@pytest.mark.parametrize("output", ["text", "json", "yaml", "junit", "sarif", "markdown"])
def test_an_ascii_locale(offline, output):
    Path("accents.json").write_text(INCIDENTS.read_text().replace("edge-1", "caf\\u00e9"))
    found = offline("check", "--snapshot", "accents.json", "-o", output, **ASCII_LOCALE)
    assert (found.code, found.err, found.out.isascii()) == (1, "", True)
    assert "fleet-default/caf" in found.out


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("kdoctor ch", ["check"]),
        ("kdoctor check fin", ["finalizers"]),
        ("kdoctor fix --skip web", ["webhooks"]),
        ("kdoctor check --allow", ["--allow-incomplete"]),
        ("kdoctor check -o j", ["json", "junit"]),
        ("kdoctor explain orphan", ["orphans", "orphaned-object"]),
    ],
)
def test_completion_in_bash(offline, line, offered):
    script = f"""
        PATH={Path(KDOCTOR).parent}:$PATH
        eval "$(kdoctor --show-completion)"
        COMP_WORDS=({line}) COMP_CWORD={line.count(" ")}
        _kdoctor_completion kdoctor
        echo "${{COMPREPLY[@]}}"
    """
    done = subprocess.run(
        ["bash", "-c", script], env=offline.environment, capture_output=True, text=True
    )
    assert done.stdout.split() == offered, done.stderr
