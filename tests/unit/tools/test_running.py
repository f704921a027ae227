"""Programs that hang, flood or leave children behind."""

import os
import signal
import subprocess
from pathlib import Path

import pytest

from kdoctor.model.errors import KdoctorError
from kdoctor.tools.running import Program
from tests.conftest import KDOCTOR
from tests.lab.waiting import until

LEAVES_A_CHILD = "sleep 600 & echo $! > child.tmp; mv child.tmp child"


def program(script, seconds=60):
    Path("helm").write_text(f"#!/bin/sh\n{script}\n")
    Path("helm").chmod(0o755)
    return Program.find("helm", "./helm", seconds)


def await_the_childs_end():
    stat = Path(f"/proc/{Path('child').read_text().strip()}/stat")

    def has_ended():
        try:
            return stat.read_text().split()[2] == "Z"
        except OSError:
            return True

    until(has_ended, "the child to end")


def test_it_gets_no_shell_and_no_input_and_leaves_nothing_running():
    output = program(f'cat; echo "$1"; echo oops >&2; {LEAVES_A_CHILD}; exit 3').run("$HOME; *")
    assert (output.code, output.out, output.err) == (3, "$HOME; *\n", "oops\n")
    await_the_childs_end()


@pytest.mark.parametrize(
    ("script", "seconds", "says"),
    [
        ("wait", 2, "`helm template` did not finish within 2 s"),
        ("yes", None, "printed more than the limit of 64 MiB"),
        ("yes >&2", None, "printed more than the limit of 64 MiB"),
        ("kill -9 $$", None, "was ended by signal 9"),
    ],
)
def test_limits(script, seconds, says):
    with pytest.raises(KdoctorError, match=says):
        program(f"{LEAVES_A_CHILD}; {script}", seconds).run("template")
    await_the_childs_end()


def test_a_missing_program_says_what_to_install(offline):
    result = offline("preflight", "--offline", "helm", "install", "a", "b", PATH="/none")
    assert (result.code, result.err) == (
        2,
        "kdoctor: helm is not in PATH. Install helm: https://helm.sh/docs/intro/install/\n",
    )


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGHUP])
def test_a_signal_ends_the_program_and_removes_all_temporary_files(tmp_path, number):
    program(f'[ "$1" = help ] && exit; mktemp; {LEAVES_A_CHILD}; wait')
    (tmp_path / "tmp").mkdir()
    with subprocess.Popen(
        [KDOCTOR, "preflight", "--offline", "./helm", "install", "a", "b"],
        env=os.environ | {"TMPDIR": str(tmp_path / "tmp")},
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    ) as kdoctor:
        until(Path("child").exists, "Helm to start")
        kdoctor.send_signal(number)
    assert (kdoctor.returncode, list((tmp_path / "tmp").iterdir())) == (128 + number, [])
    await_the_childs_end()
