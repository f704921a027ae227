"""Run kdoctor in a fork of a process that has run it already.

The tests start it thousands of times, and importing is most of a short run. Tests at a terminal,
of signals and of packaging start the installed command itself.
"""

import atexit
import gc
import importlib
import json
import os
import pkgutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from contextvars import copy_context
from functools import cache
from pathlib import Path

KDOCTOR = str(Path(sys.executable).with_name("kdoctor"))
_TIMEOUT = 300
_DEMO = str(Path(__file__).parents[2] / "examples/incidents.json")
_READ_AT_START = ("PYTHON", "LANG", "LC_", "TZ")
_BUSY = threading.Lock()


def run(words, environment, stdin):
    variables = environment.keys() - {"PYTHONPATH"}
    is_usual = words[0] == KDOCTOR and not any(v.startswith(_READ_AT_START) for v in variables)
    if not (is_usual and _BUSY.acquire(blocking=False)):
        return subprocess.run(
            words, env=environment, input=stdin, capture_output=True, text=True, timeout=_TIMEOUT
        )
    try:
        with tempfile.TemporaryDirectory() as folder:
            streams = [Path(folder, name) for name in ("in", "out", "err")]
            streams[0].write_text(stdin)
            job = [words, environment, Path.cwd(), streams]
            print(json.dumps(job, default=str), file=_launcher(), flush=True)
            code = int(_launcher().readline())
            return subprocess.CompletedProcess(words, code, *(s.read_text() for s in streams[1:]))
    finally:
        _BUSY.release()


@cache
def _launcher():
    """It ends when this socket closes."""
    ours, theirs = socket.socketpair()
    with theirs:
        subprocess.Popen(
            [sys.executable, "-I", __file__, str(theirs.fileno())],
            env={"HOME": os.devnull},
            pass_fds=[theirs.fileno()],
            **dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL),
        )
    return ours.makefile("rw")


def _next_job(descriptor):
    """Returns only in a fork."""
    with socket.socket(fileno=descriptor) as connection, connection.makefile("rw") as jobs:
        while job := jobs.readline():
            if not (child := os.fork()):
                return json.loads(job)
            print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), file=jobs, flush=True)
    sys.exit()


def _warm_up():
    """Import and compile what most runs need. Nothing that kdoctor has worked out is kept."""
    import kdoctor.cli

    for module in pkgutil.walk_packages(kdoctor.__path__, "kdoctor."):
        if module.name != "kdoctor.__main__":
            importlib.import_module(module.name)
    typer_main = importlib.import_module("typer.main")
    typer_main.get_command = cache(typer_main.get_command)
    for output in ("text", "json"):
        with suppress(Exception, SystemExit):  # the tests will say what is wrong
            copy_context().run(kdoctor.cli.app, ["check", "--snapshot", _DEMO, "-o", output])
    for name, module in sys.modules.copy().items():
        for value in vars(module).values() if name.startswith("kdoctor") else ():
            if hasattr(value, "cache_clear"):
                value.cache_clear()
    tempfile.tempdir = None


def _become(words, environment, folder, streams):
    sys.argv = words
    os.environ.clear()
    os.environ.update(environment)
    sys.path[:0] = filter(None, environment.get("PYTHONPATH", "").split(os.pathsep))
    os.chdir(folder)
    for number, path in enumerate(streams):
        os.dup2(os.open(path, os.O_RDWR | os.O_CREAT), number)
    signal.alarm(_TIMEOUT)


def _leave(codes):
    """After threads and other exit handlers. Freeing each object would copy every shared page."""
    if codes and isinstance(codes[0], int):
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(codes[0])


if __name__ == "__main__":
    atexit.register(_leave, exit_codes := [])
    _warm_up()
    gc.freeze()
    _become(*_next_job(int(sys.argv[1])))
    try:
        sys.modules["kdoctor.cli"].main()
    except SystemExit as end:
        exit_codes.append(end.code)
        raise
