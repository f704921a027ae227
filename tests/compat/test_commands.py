"""Commands, flags, exit codes and finding codes."""

import json
import re
import signal
import socket
import subprocess
import sys
from importlib.metadata import entry_points
from pathlib import Path

import pytest
import typer

from tests.compat.frozen import SAVED, SNAPSHOT, lost, released
from tests.conftest import AT_ONCE, KDOCTOR


def commands():
    (script,) = entry_points(group="console_scripts", name="kdoctor")
    module = sys.modules[script.load().__module__]
    (app,) = (each for each in vars(module).values() if isinstance(each, typer.Typer))
    root = typer.main.get_command(app)
    return {"kdoctor": root, **root.commands}


def parameters(command):
    """Every spelling of a flag is an entry, and arguments go by their position."""
    arguments = [each for each in command.params if each.param_type_name == "argument"]
    flags = [each for each in command.params if each.param_type_name == "option"]
    return {f"argument {n}": described(each) for n, each in enumerate(arguments, 1)} | {
        spelling: described(each) | ({"sameAs": each.opts[0]} if spelling != each.opts[0] else {})
        for each in flags
        for spelling in each.opts
    }


def described(parameter):
    facts = {
        "switch": getattr(parameter, "is_flag", False),
        "repeatable": parameter.multiple or parameter.nargs == -1,
        "required": parameter.required,
        "default": getattr(parameter.default, "value", parameter.default),
    }
    return {fact: value for fact, value in facts.items() if value}


def accepts(command, flag, value):
    try:
        required = ["a" for each in command.params if each.required]
        command.make_context(command.name, [flag, value, *required])
    except typer.BadParameter:
        return False
    return True


@pytest.mark.parametrize(("name", "then"), released("commands").items(), ids=released("commands"))
def test_flags_and_arguments(name, then):
    command = commands()[name]
    now = parameters(command)
    for spelling in then.keys() & now.keys():
        choices = then[spelling].get("choices", ())
        now[spelling]["choices"] = [each for each in choices if accepts(command, spelling, each)]
    assert lost(then, now) == []
    for spelling, facts in now.items():
        before = then.get(spelling)
        assert not facts.get("required") or (before or {}).get("required"), spelling
        if before is not None:
            assert facts.get("switch") == before.get("switch"), spelling
            assert not (facts.get("switch") and facts.get("default")), spelling


@pytest.mark.parametrize(
    "program",
    [[KDOCTOR], [Path(KDOCTOR).with_name("kubectl-doctor")], [sys.executable, "-m", "kdoctor"]],
    ids=["kdoctor", "kubectl-doctor", "module"],
)
def test_ways_to_start_it(program):
    assert re.search(r"\d+\.\d+\.\d+", subprocess.check_output([*program, "--version"], text=True))
    assert "check" in subprocess.check_output([*program, "check", "-h"], text=True)


@pytest.mark.parametrize(("check", "codes"), released("codes").items(), ids=released("codes"))
def test_finding_codes_stay_with_their_check(offline, check, codes):
    explained = offline("explain", check)
    assert explained.code == 0
    assert lost(list(codes), explained.out.split()) == []


@pytest.mark.parametrize(
    ("flags", "code"),
    [
        ((), 1),
        (("--fail-on", "never"), 0),
        (("orphans", "--skip", "finalizers"), 0),
        (("orphans", "--fail-on", "warning"), 1),
        (("no-such-check",), 2),
        (("--no-such-flag",), 2),
    ],
    ids=str,
)
def test_exit_codes(offline, flags, code):
    assert offline(*SAVED, *AT_ONCE, *flags).code == code


@pytest.mark.parametrize(
    ("flags", "code"),
    [((), 1), (("--fail-on", "never"), 3), (("--fail-on", "never", "--allow-incomplete"), 0)],
    ids=str,
)
def test_exit_codes_of_an_incomplete_run(offline, flags, code):
    saved = json.loads(SNAPSHOT.read_text())
    saved["answers"]["limitranges|KubeObject"] = {"reason": "forbidden", "message": "not for you"}
    Path("saved.json").write_text(json.dumps(saved))
    found = offline.json("check", "--snapshot", "saved.json", *flags)
    gap = {"resource": "limitranges", "reason": "forbidden", "message": "not for you"}
    assert (found.code, found.report["complete"]) == (code, False)
    assert lost(gap, *found.report["unread"]) == []


def test_exit_code_without_a_cluster(offline):
    assert offline("check").code == 2


@pytest.mark.parametrize(("stop", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_exit_codes_when_stopped(offline, stop, code):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        silent.settimeout(120)
        server = f"http://127.0.0.1:{silent.getsockname()[1]}"
        kubeconfig = {
            "current-context": "a",
            "contexts": [{"name": "a", "context": {"cluster": "a", "user": "a"}}],
            "clusters": [{"name": "a", "cluster": {"server": server}}],
            "users": [{"name": "a", "user": {}}],
        }
        Path("kubeconfig").write_text(json.dumps(kubeconfig))
        process = subprocess.Popen(
            [KDOCTOR, "check", "--kubeconfig", "kubeconfig"],
            env=offline.environment,
            # A background job inherits SIGINT ignored.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        with process, silent.accept()[0]:
            process.send_signal(stop)
            assert process.wait(120) == code
