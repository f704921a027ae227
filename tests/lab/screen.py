"""What someone sees on a terminal of 80 by 24, and someone who does what it says."""

import re
import shlex

import pexpect
from rich.cells import chop_cells

_QUESTIONS = [pexpect.EOF, r"\[y/N\] ", r"Type [\w ]+ \((\S+)\) to apply.*skips: "]


def rows(text):
    """As the terminal breaks them."""
    return [row for line in text.splitlines() for row in chop_cells(line, 80) or [""]]


def last_screen(text):
    """With the shell's prompt in the last row, and in one line, so that wrapping is no matter."""
    return " ".join(" ".join(rows(text)[-23:]).split())


def agreeing(kdoctor, *arguments):
    """Runs it at a terminal and says yes to all. Returns what it printed."""
    terminal, out = kdoctor.at_terminal(*arguments, NO_COLOR="1", TERM="dumb"), ""
    while question := terminal.expect(_QUESTIONS):
        out += terminal.before + terminal.after
        terminal.sendline("y" if question == 1 else terminal.match[1])
    terminal.close()
    return (out + terminal.before).replace("\r", "")


def next_words(text):
    """The arguments of the kdoctor command in the last line, if that is `Next:`."""
    found = re.search(r"^Next: kdoctor (.*)\n\Z", text, re.MULTILINE)
    return shlex.split(found[1]) if found else None
