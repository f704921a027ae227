"""Hints that make Linux switch tasks less often. Child processes inherit them."""

import os
from contextlib import contextmanager, suppress
from pathlib import Path

_TIMER_SLACK = Path("/proc/self/timerslack_ns")


def run_as_batch():
    with suppress(AttributeError, OSError):
        os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
        _TIMER_SLACK.write_text("1000000")


@contextmanager
def lazy_timers():
    """What starts meanwhile may oversleep by 25 ms. An idle server's timers then wake together."""
    usual = None
    with suppress(OSError):
        usual = _TIMER_SLACK.read_text()
        _TIMER_SLACK.write_text("25000000")
    try:
        yield
    finally:
        if usual:
            with suppress(OSError):
                _TIMER_SLACK.write_text(usual)
