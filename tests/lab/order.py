"""The order that kdoctor prints for an uninstall, and following it as a script would."""

import re
import shlex

from tests.lab import launcher


def notes(found):
    return found.finding(code="uninstall-order")["fix"]["notes"]


def keeping(found):
    return _commands(found, r"\d+\. ")


def removing(found):
    return _commands(found, r"R\d+\. ")


def line_before(found, command):
    """Of the first command of the way that removes which holds this text."""
    lines = notes(found)
    return next(
        lines[n - 1] for n, each in enumerate(lines) if re.match(rf"R\d+\. .*{command}", each)
    )


def follow(cluster, commands):
    """Each must succeed. The closing `kdoctor check` is left to the test."""
    for command in (part for each in commands for part in each.split(" && ")):
        program, *words = shlex.split(command)
        if program != "kdoctor":
            cluster.run(program, *words, stdin="")
        elif words != ["check"]:
            done = launcher.run([launcher.KDOCTOR, *words], cluster.environment, "")
            assert done.returncode == 0, done.stderr


def _commands(found, label):
    return [each.partition(" ")[2] for each in notes(found) if re.match(label, each)]
