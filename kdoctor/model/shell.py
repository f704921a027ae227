"""The commands that kdoctor suggests."""

import re
import shlex
from collections.abc import Iterable

Flags = tuple[tuple[str, str], ...]

_HELM_SPELLING = {
    "--kubeconfig": "--kubeconfig",
    "--context": "--kube-context",
    "--as": "--kube-as-user",
    "--as-group": "--kube-as-group",
    "--server": "--kube-apiserver",
    # Helm lacks these, and had better fail than go to another cluster.
    "--cluster": "--cluster",
    "--user": "--user",
}
_STARTS = ("HELM_", "kdoctor ", "kubectl ", "helm ", "flux ", "argocd ")
_DESTRUCTIVE = frozenset(["delete", "uninstall", "rollback", "replace", "drain"])
_READING = frozenset(["logs", "describe", "get"])


def is_command(text: str) -> bool:
    return text.startswith(_STARTS)


def destroys(command: str) -> bool:
    return not _DESTRUCTIVE.isdisjoint(command.split())


def may_write_unasked(command: str) -> bool:
    """kdoctor asks first."""
    words = command.split()
    return words[0] != "kdoctor" and _READING.isdisjoint(words[1:2])


def command_line(flags: Flags, program: str, words: Iterable[str], namespace: str | None) -> str:
    """With those of kdoctor's own flags that the program has. Each word stays one literal word."""
    line = [program, *words, *(["-n", namespace] if namespace else [])]
    for flag, value in flags:
        if program == "kdoctor":
            line += [flag, value]
        elif flag in _HELM_SPELLING:
            line += [_HELM_SPELLING[flag] if program == "helm" else flag, value]
    # A CI system would obey `##vso[` in its log. A word with a # is always in single quotes.
    return re.sub(r"#(?=#\w*\[)", "#''", shlex.join(line))
