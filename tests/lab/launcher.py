"""Run kdoctor in a fork of a process that has imported it already.

The tests start it thousands of times, and importing is most of a short run. Tests at a terminal,
of signals and of packaging start the installed command itself.
"""

import gc
import importlib
import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from functools import cache
from pathlib import Path

KDOCTOR = str(Path(sys.executable).with_name("kdoctor"))
_TIMEOUT = 300
_IMPORTED = ("kdoctor.cli", "kdoctor.checks", "kubernetes.config")
_READ_AT_START = ("PYTHON", "LANG", "LC_", "TZ")
_BUSY = threading.Lock()


def run(words, environment, stdin):
    is_usual = words[0] == KDOCTOR and not any(v.startswith(_READ_AT_START) for v in environment)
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


if __name__ == "__main__":
    cli, *_ = map(importlib.import_module, _IMPORTED)
    gc.freeze()
    sys.argv, environment, folder, streams = _next_job(int(sys.argv[1]))
    os.environ.clear()
    os.environ.update(environment)
    os.chdir(folder)
    for number, path in enumerate(streams):
        os.dup2(os.open(path, os.O_RDWR | os.O_CREAT), number)
    signal.alarm(_TIMEOUT)
    cli.main()
