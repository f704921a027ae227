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
