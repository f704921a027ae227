import os

import pytest

from tests.lab.tools import gitops_tools_dir, tools_dir


@pytest.fixture(autouse=True)
def _with_the_programs(monkeypatch):
    folders = gitops_tools_dir(), tools_dir(), os.environ["PATH"]
    monkeypatch.setenv("PATH", os.pathsep.join(map(str, folders)))


@pytest.fixture
def judge(_with_the_programs, offline):
    def run(*flags, base="HEAD", output="json"):
        words = ["gitops", "repo", *(["--base", base] if base else [])]
        return offline("preflight", "--offline", *flags, *words, "-o", output, COLUMNS="80")

    return run
